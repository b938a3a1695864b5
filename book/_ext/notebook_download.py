"""Offers each chapter as an .ipynb file, which the theme does only beside a launch button."""

from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from myst_nb.core.read import read_myst_markdown_notebook
from sphinx.application import Sphinx


def offer_notebook(
    app: Sphinx, docname: str, template: str, context: dict[str, Any], tree: nodes.document | None
) -> None:
    if "kernelspec" not in app.env.metadata.get(docname, {}):
        return
    source = Path(app.env.doc2path(docname))
    notebook = read_myst_markdown_notebook(source.read_text(encoding="utf-8"), path=source)
    name = f"{docname}.ipynb"
    target = Path(app.outdir, "_sources", name)
    target.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, target)
    context["ipynb_source"] = name


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", offer_notebook)
