"""The report's parts as HTML that carries its own styles and takes the page's text colour."""
