"""Where a line may break: not between a figure and its unit, but inside a very long name."""

import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

from underload.report.words import unbroken

# Sphinx keeps each word of inline code on one line. One this long can be too wide for a phone.
LONG_WORD = re.compile(r'<span class="pre">(?=(?:&\w+;|[^<&]){30})')


def keep_units(app: Sphinx, tree: nodes.document, docname: str) -> None:
    for text in list(tree.findall(nodes.Text)):
        if isinstance(text.parent, nodes.paragraph | nodes.strong | nodes.emphasis):
            text.parent.replace(text, nodes.Text(unbroken(text)))


def free_long_words(
    app: Sphinx, docname: str, template: str, context: dict[str, Any], tree: nodes.document | None
) -> None:
    if "body" in context:
        context["body"] = LONG_WORD.sub('<span class="long-word">', context["body"])


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", keep_units)
    app.connect("html-page-context", free_long_words)
