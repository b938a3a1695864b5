"""The small shop that every lab is an episode of."""
