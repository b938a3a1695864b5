"""Packs the budget's Python for the calculator's page.

The page gets two scripts. One is small, and has the presets with their answers, so that there is
something to read at once. The other is the source of a worker: Brython, and our modules as they
are written. Brython's standard library is left out, because it takes seconds to import `typing`.
What little the budget needs of it is in worker/stand-ins.
"""

import ast
import json
import tomllib
import zlib
from importlib.resources import files
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError

from underload.capacity.calculator.link import END
from underload.capacity.calculator.reply import choices, reply
from underload.paths import PACKAGE

NAME = "calculator"
WIDGET = Path(__file__).parents[1] / "_widgets" / NAME
ENTRY = "underload.capacity.calculator.reply"
STAND_INS = WIDGET / "worker" / "stand-ins"
CREDIT = (
    "// Brython: copyright (c) 2012, Pierre Quentel. BSD 3-Clause licence:\n"
    "// https://github.com/brython-dev/brython/blob/master/LICENCE.txt"
)
# Brython then leaves annotations as text, and so has no need of `annotationlib`.
PROLOGUE = "from __future__ import annotations\n"


def source_of(module: str) -> str:
    home = PACKAGE.parent if module.startswith("underload.") else STAND_INS
    file = home.joinpath(*module.split(".")).with_suffix(".py")
    if not file.is_file():
        raise ExtensionError(f"The calculator's Python imports {module}, but there is no {file}.")
    return file.read_text("utf-8")


def imports_in(source: str) -> list[str]:
    found = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            is_package = (PACKAGE.parent / node.module.replace(".", "/")).is_dir()
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            found += names if is_package else [node.module]
    return found


def modules() -> dict[str, list[Any]]:
    """ENTRY and all that it imports, in Brython's form: suffix, source, imports, is a package."""
    packed: dict[str, list[Any]] = {"__future__": [".py", "annotations = None", []]}
    wanted = [ENTRY]
    while wanted:
        if (module := wanted.pop()) in packed:
            continue
        source = source_of(module)
        packed[module] = [".py", PROLOGUE + source, []]
        wanted += imports_in(source)
        while module := module.rpartition(".")[0]:
            packed[module] = [".py", "", [], 1]
    return packed


def worker_source() -> str:
    brython = files("brython").joinpath("data", "brython.js").read_text("utf-8")
    ours = (WIDGET / "worker" / "worker.js").read_text("utf-8")
    # Brython fetches nothing here, but wants an address, and a worker made on a disk has none.
    home = 'globalThis.__BRYTHON__ = { brython_path: "file:///" };'
    return f"{CREDIT}\n{home}\n{brython};\nconst modules = {json.dumps(modules())};\n{ours}"


def presets() -> list[dict[str, Any]]:
    found = []
    for preset in tomllib.loads((WIDGET / "presets.toml").read_text("utf-8"))["preset"]:
        pairs = [pair.strip().split("=") for pair in preset["link"].split("&")]
        answer = reply({"link": [*pairs, END]})
        if "error" in answer:
            raise ExtensionError(f"The calculator's preset {preset['title']}: {answer['error']}")
        found.append({"title": preset["title"], "answer": answer})
    return found


def pack_for_its_page(
    app: Sphinx, docname: str, template: str, context: dict[str, Any], tree: nodes.document | None
) -> None:
    if app.env.metadata.get(docname, {}).get("widget") != NAME:
        return
    folder = Path(app.outdir, "_static", NAME)
    folder.mkdir(parents=True, exist_ok=True)
    # As text in a script, since a page opened from a disk may neither fetch nor start a file.
    python = f"calculator.workerSource = {json.dumps(worker_source())};\n".encode()
    (folder / "python.js").write_bytes(python)
    start = {
        "choices": choices(),
        "presets": presets(),
        "pythonFile": f"python.js?v={zlib.crc32(python):08x}",
    }
    (folder / "start.js").write_text(f"const calculator = {json.dumps(start)};\n")
    app.add_js_file(f"{NAME}/start.js", priority=400, loading_method="defer")


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", pack_for_its_page)
