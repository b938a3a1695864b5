"""Make traffic, and account for every request."""
