"""Gives every page the report's colours as CSS variables, such as --step-pool and --bad."""

from pathlib import Path

from sphinx.application import Sphinx

from underload.report.palette import css_variables

SHEET = "colours.css"


def write_sheet(app: Sphinx) -> None:
    sheet = Path(app.outdir, "_static", SHEET)
    sheet.parent.mkdir(parents=True, exist_ok=True)
    sheet.write_text(f":root {{ {css_variables()} }}\n", encoding="utf-8")


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", write_sheet)
    app.add_css_file(SHEET)
