"""Charts as small inline SVG. Only `canvas` imports matplotlib, and only when one is drawn."""
