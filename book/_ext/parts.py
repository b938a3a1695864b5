"""Ties each step to its part: pictures of the path link there, and the menu shows its mark.

A cell cannot make these links itself, since a notebook's pages have other addresses.
"""

import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

from underload.report.palette import STEP_MARKS
from underload.steps import STEP_TITLES

STEP_IN_PATH = re.compile(r'<span class="ul-step" data-step="(\w+)">([^<]*)</span>')
AFTER_THE_THEME = 900


def link_the_path(
    app: Sphinx, docname: str, template: str, context: dict[str, Any], tree: nodes.document | None
) -> None:
    def link(step: re.Match[str]) -> str:
        part = f"{step[1]}/index"
        if part == docname or part not in app.env.found_docs:
            return step[0]
        return f'<a class="ul-step" href="{context["pathto"](part)}">{step[2]}</a>'

    if "body" in context:
        context["body"] = STEP_IN_PATH.sub(link, context["body"])


def mark_the_menu(
    app: Sphinx, docname: str, template: str, context: dict[str, Any], tree: nodes.document | None
) -> None:
    plain_menu = context["generate_toctree_html"]

    def menu(*args: Any, **kwargs: Any) -> str:
        html = str(plain_menu(*args, **kwargs))
        for step, mark in STEP_MARKS.items():
            disc = f'<span class="step-mark" style="--c:var(--step-{step})">{mark}</span>'
            html = html.replace(f">{mark} · {STEP_TITLES[step]}<", f">{disc} {STEP_TITLES[step]}<")
        return html

    context["generate_toctree_html"] = menu


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", link_the_path)
    app.connect("html-page-context", mark_the_menu, priority=AFTER_THE_THEME)
