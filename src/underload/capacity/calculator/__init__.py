"""The Python behind the book's calculator. The page holds a draft, and draws what `reply` gives."""
