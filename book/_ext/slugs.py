"""Makes a heading answer to its Markdown anchor too: #499-502-and-504 as well as #and-504.

Sphinx translates the anchor of a link in the text, but not of one in a cell's output.
"""

from docutils import nodes
from sphinx.application import Sphinx


def add_slugs(app: Sphinx, tree: nodes.document) -> None:
    for section in tree.findall(nodes.section):
        if (slug := section.get("slug")) and slug not in tree.ids:
            section["ids"].append(slug)


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", add_slugs)
