"""Offers each chapter as an .ipynb file that stands alone, away from the book and the checkout.

The theme offers one only beside a launch button. Two variables tell a build where it is published:
BOOK_URL is the site's address, and BOOK_SOURCE is one from which pip can install this version.
"""

import os
import posixpath
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import nbformat
from docutils import nodes
from myst_nb.core.read import read_myst_markdown_notebook
from nbformat.v4 import new_code_cell, new_markdown_cell
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

# Code is matched too, so that nothing in it is taken for a link.
CODE_OR_LINK = re.compile(
    r"(`+).+?\1|\[(?P<text>(?:`[^`]*`|[^\[\]`])*)\]\((?P<target>[^()\s]+)\)", re.DOTALL
)

SET_UP = """\
This is a chapter of {book}. To run it, you need Python 3.11 or newer and the book's package. \
{where}

```sh
pip install "{requirement}"
```

The labs start real servers, in Docker if you have it. Without Docker they use your system's \
PostgreSQL, PgBouncer and nginx, and a lab that lacks one says how to install it."""

POINT_LINKS = """\
import os

os.environ["UNDERLOAD_PAGE_URL"] = "{url}"  # for links in the outputs below"""


def published(docname: str) -> str:
    """The page's address, or nothing if the build does not know it."""
    site = os.environ.get("BOOK_URL", "").rstrip("/")
    return f"{site}/{docname}.html" if site else ""


def link(text: str, docname: str, anchor: str = "") -> str:
    url = published(docname)
    return f"[{text}]({url}{anchor and '#'}{anchor})" if url else f"*{text}*"


def set_up(title: str, docname: str) -> str:
    if source := os.environ.get("BOOK_SOURCE"):
        where = "In the notebook's environment:"
        requirement = f"fastapi-under-load[notebook] @ {source}"
    else:
        where = "In the notebook's environment, from a clone of the book's repository:"
        requirement = ".[notebook]"
    return SET_UP.format(book=link(title, docname), where=where, requirement=requirement)


def with_links_to_the_site(markdown: str, env: BuildEnvironment, docname: str) -> str:
    def rewrite(match: re.Match[str]) -> str:
        if not match["target"] or (target := urlsplit(match["target"])).scheme:
            return match[0]
        page = docname
        if target.path:
            path = posixpath.join(posixpath.dirname(docname), target.path)
            page = posixpath.normpath(path).removesuffix(".md")
        title = env.titles[page].astext() if page in env.titles else page  # a preview has one page
        headings = env.metadata.get(page, {}).get("myst_slugs", {})
        _, anchor, title = headings.get(target.fragment, (0, target.fragment, title))
        return link(match["text"] or title, page, anchor)

    return CODE_OR_LINK.sub(rewrite, markdown)


def offer_notebook(
    app: Sphinx, docname: str, template: str, context: dict[str, Any], tree: nodes.document | None
) -> None:
    metadata = app.env.metadata.get(docname, {})
    is_wanted = str(metadata.get("download", "widget" not in metadata)).lower() == "true"
    if "kernelspec" not in metadata or not is_wanted:
        return
    source = Path(app.env.doc2path(docname))
    notebook = read_myst_markdown_notebook(source.read_text(encoding="utf-8"), path=source)
    # Jupytext would otherwise take this for a copy of a Markdown file.
    notebook.metadata.pop("jupytext", None)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = with_links_to_the_site(cell.source, app.env, docname)
    notebook.cells[:0] = [
        new_markdown_cell(set_up(app.config.project, docname)),
        new_code_cell(POINT_LINKS.format(url=published(docname))),
    ]
    name = f"{docname}.ipynb"
    target = Path(app.outdir, "_sources", name)
    target.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, target)
    context["ipynb_source"] = name


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", offer_notebook)
