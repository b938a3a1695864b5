"""Show a run's record: `terminal` for the command, `notebook` for the book."""
