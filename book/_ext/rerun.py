"""Runs a page's cells again when something that they depend on has changed.

Jupyter Book caches outputs under a hash of the code cells and the kernelspec, and knows nothing of
the files that a cell reads. So a digest of those goes into the kernelspec as the page is read.
"""

import hashlib
import json
import os
import re
from contextlib import suppress
from functools import cache

import yaml
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

from underload import questions
from underload.errors import UnderloadError
from underload.lab.catalog import fingerprint
from underload.paths import LABS, PACKAGE
from underload.stack.runtime import choose

FRONT_MATTER = re.compile(r"\A---\n(.*?)\n---\n", re.DOTALL)
NAMED_LAB = re.compile(r"""\bunderload\.\w+\(\s*["']([\w-]+)["']""")
NAMED_QUESTIONS = re.compile(r"""\bunderload\.(?:predict|quiz)\(\s*["']([\w-]+)["']""")


@cache
def runtime() -> str:
    return os.environ.get("UNDERLOAD_RUNTIME") or choose(None, say=print)


@cache
def engine_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.relative_to(PACKAGE).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


def inputs_digest(page: str) -> str:
    inputs = [runtime(), engine_digest()]
    if "underload.walkthrough" in page:
        inputs += [file.read_text("utf-8") for file in sorted(LABS.glob("library/*.*"))]
    for name in sorted(set(NAMED_LAB.findall(page))):
        # Prose may name a lab that does not exist. A cell that does so fails by itself.
        with suppress(UnderloadError):
            inputs.append(fingerprint(name))
    asked = NAMED_QUESTIONS.findall(page)
    inputs += [file.read_text("utf-8") for name, file in questions.files().items() if name in asked]
    return hashlib.sha256(" ".join(inputs).encode()).hexdigest()


def stamp_kernelspec(app: Sphinx, docname: str, source: list[str]) -> None:
    page = source[0]
    front_matter = FRONT_MATTER.match(page)
    if not front_matter:
        return
    metadata = yaml.safe_load(front_matter[1]) or {}
    if "kernelspec" not in metadata:
        return
    metadata["kernelspec"]["inputs"] = inputs_digest(page)
    # As many lines as before, so that warnings give true line numbers.
    stamped = json.dumps(metadata, default=str) + "\n" * front_matter[1].count("\n")
    source[0] = f"---\n{stamped}\n---\n{page[front_matter.end() :]}"


def every_page(app: Sphinx, env: BuildEnvironment, *_: set[str]) -> set[str]:
    """Reading is cheap, and a page that Sphinx skips would not repeat its warnings."""
    return env.found_docs


def setup(app: Sphinx) -> None:
    app.connect("env-get-outdated", every_page)
    app.connect("source-read", stamp_kernelspec)
