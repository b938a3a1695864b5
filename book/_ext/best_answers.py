"""Puts the pages that explain an error first in a search for it.

Sphinx lists every page that mentions the words in alphabetical order, but ranks an index entry
above them all. So each error in _errors.toml becomes a main entry of its pages.
"""

import tomllib
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

ERRORS = "_errors.toml"


def add_index_entries(app: Sphinx, tree: nodes.document, docname: str) -> None:
    errors = tomllib.loads(Path(app.srcdir, ERRORS).read_text("utf-8"))
    entries = [
        ("single", error, anchor, "main", None)
        for error, places in errors.items()
        for page, _, anchor in (place.partition("#") for place in places)
        if page == docname
    ]
    tree.append(addnodes.index(entries=entries))


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", add_index_entries)
