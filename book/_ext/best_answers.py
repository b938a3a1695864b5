"""Puts the pages that explain an error first in a search for it.

Sphinx lists every page that mentions the words in alphabetical order, but ranks an index entry
above them all. So each error in _errors.toml becomes a main entry of its pages.
"""

import tomllib
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

ERRORS = "_errors.toml"


def add_index_entries(app: Sphinx, env: BuildEnvironment) -> None:
    entries = env.get_domain("index").entries
    for error, places in tomllib.loads(Path(app.srcdir, ERRORS).read_text("utf-8")).items():
        for page, _, anchor in (place.partition("#") for place in places):
            if page in env.found_docs:  # a preview has only one
                entries.setdefault(page, []).append(("single", error, anchor, "main", None))


def setup(app: Sphinx) -> None:
    app.connect("env-updated", add_index_entries)
