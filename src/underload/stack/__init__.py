"""Start and stop real services, as containers or as child processes."""
