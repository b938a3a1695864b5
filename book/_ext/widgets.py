"""Gives a page the files in _widgets/NAME if its front matter says `widget: NAME`.

Jupyter Book would load anything in _static on every page.
"""

from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config

FOLDER = "_widgets"


def publish(app: Sphinx, config: Config) -> None:
    config.html_static_path = [*config.html_static_path, str(Path(app.srcdir, FOLDER))]


def load_on_its_page(
    app: Sphinx, docname: str, template: str, context: dict[str, Any], tree: nodes.document | None
) -> None:
    if not (name := app.env.metadata.get(docname, {}).get("widget")):
        return
    for file in sorted(Path(app.srcdir, FOLDER, name).iterdir()):
        if file.suffix == ".css":
            app.add_css_file(f"{name}/{file.name}")
        elif file.suffix == ".js":
            app.add_js_file(f"{name}/{file.name}", loading_method="defer")


def setup(app: Sphinx) -> None:
    app.connect("config-inited", publish)
    app.connect("html-page-context", load_on_its_page)
