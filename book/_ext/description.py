"""Describes a page to link previews: by its front matter, else its opening, else as the book."""

from textwrap import shorten
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

MOST_CHARACTERS = 200


def opening(tree: nodes.document) -> str:
    """The first prose, past the line in italics that gives a chapter's step and length."""
    for paragraph in tree.findall(nodes.paragraph):
        is_byline = len(paragraph) == 1 and isinstance(paragraph[0], nodes.emphasis)
        if isinstance(paragraph.parent, nodes.section) and not is_byline:
            # It may lead into a listing, which a preview does not show.
            text = paragraph.astext()
            return f"{text[:-1]}…" if text.endswith(":") else text
    return ""


def describe(
    app: Sphinx, docname: str, template: str, context: dict[str, Any], tree: nodes.document | None
) -> None:
    if tree is not None:
        text = app.env.metadata[docname].get("description") or opening(tree)
        text = text or app.env.metadata[app.config.root_doc].get("description", "")
        context["description"] = shorten(text, MOST_CHARACTERS, placeholder="…")


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", describe)
