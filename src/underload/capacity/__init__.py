"""Will the connections fit? A dict, then a `Budget`, then an `Assessment`, then text.

Everything here uses the standard library alone, and only `file` touches TOML or a disk, so the
same arithmetic can run in a browser: `calculator` is what the book's page calls.
"""
