"""The book's machinery, on a copy of the project whose pages only note that they ran."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).resolve().parents[1]

PAGE = """\
---
jupytext:
  text_representation: {{extension: .md, format_name: myst}}
kernelspec: {{name: python3, display_name: Python 3}}
---

# {name}

{prose}

```{{code-cell}} ipython3
import sys
with open({log!r}, "a") as log:
    print({name!r}, file=log)
{code}
```
"""


class Project:
    def __init__(self, root):
        self.root = root
        self.log = root / "ran.log"
        for folder in ("src", "labs", "docker", "scripts"):
            shutil.copytree(ROOT / folder, root / folder)
        for folder in ("_ext", "_static", "_templates", "_widgets"):
            shutil.copytree(ROOT / "book" / folder, root / "book" / folder)
        shutil.copy(ROOT / "book/_errors.toml", root / "book")
        shutil.copy(ROOT / "_config.yml", root)
        (root / "book/index.md").write_text("# Index\n")

    def write_page(self, name, code="", prose=""):
        text = PAGE.format(name=name, code=code, prose=prose, log=str(self.log))
        (self.root / f"book/{name}.md").write_text(text)

    def build(self, runtime="local"):
        pages = sorted(path.stem for path in self.root.glob("book/*.md") if path.stem != "index")
        chapters = "".join(f"- file: {page}\n" for page in pages)
        toc = f"format: jb-book\nroot: index\nchapters:\n{chapters}"
        (self.root / "book/_toc.yml").write_text(toc)
        command = Path(sys.executable).with_name("jupyter-book")
        return self.run(command, "build", "book", "-W", "--keep-going", runtime=runtime)

    def run(self, *command, runtime="local"):
        self.log.write_text("")
        env = {**os.environ, "PYTHONPATH": str(self.root / "src"), "UNDERLOAD_RUNTIME": runtime}
        return subprocess.run(
            command, cwd=self.root, env=env, capture_output=True, text=True, timeout=300
        )

    def pages_run_by(self, build):
        assert build.returncode == 0, build.stdout + build.stderr
        return sorted(self.log.read_text().split())

    def edit(self, pattern):
        (path,) = self.root.glob(pattern)
        path.write_text(path.read_text() + "# edited\n")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_a_page_runs_again_only_when_its_inputs_change(project):
    project.write_page("loop", '# underload.run("blocked-loop")')
    project.write_page("pool", '# underload.code("too-many-connections", "app.py")')
    assert project.pages_run_by(project.build()) == ["loop", "pool"]
    assert project.pages_run_by(project.build()) == []

    project.edit("labs/*/blocked?loop/lab.py")
    assert project.pages_run_by(project.build()) == ["loop"]

    project.write_page("loop", '# underload.run("blocked-loop")', prose="Reworded.")
    project.write_page("pool", "changed = True")
    assert project.pages_run_by(project.build()) == ["pool"]
    assert "Reworded." in (project.root / "_build/html/loop.html").read_text()

    project.edit("src/underload/errors.py")
    assert project.pages_run_by(project.build()) == ["loop", "pool"]
    assert project.pages_run_by(project.build(runtime="docker")) == ["loop", "pool"]


def test_faults_fail_every_build_until_they_are_mended(project):
    project.write_page("raises", "1 / 0")
    project.write_page("warns", 'print("careful", file=sys.stderr)', prose="[Gone](gone.md)")
    for _ in ("cold", "warm"):
        build = project.build()
        assert build.returncode != 0
        assert "ZeroDivisionError" in build.stderr
        assert re.search(r"warns\.md.*stderr was found", build.stderr)
        assert re.search(r"warns\.md.*gone\.md", build.stderr)


def test_a_page_stands_alone_and_downloads_as_a_notebook(project):
    code = f"assert sys.prefix == {sys.prefix!r}"
    project.write_page("page", code, prose=r"Little's law: $L = \lambda W$.")
    assert project.pages_run_by(project.build()) == ["page"]

    site = project.root / "_build/html"
    html = (site / "page.html").read_text()
    assert re.findall(r'<(?:script|link|img)[^>]*(?:src|href)="(?:https?:)?//[^"]*', html) == []
    assert "<mi>λ</mi>" in html
    assert "sphinx-thebe" not in html
    assert 'href="_sources/page.ipynb"' in html
    assert code in nbformat.read(site / "_sources/page.ipynb", as_version=4).cells[-1].source


def test_preview_builds_one_page_that_links_to_others(project):
    project.write_page("draft", prose="See [the other page](other.md).")
    project.write_page("other")
    preview = project.run(sys.executable, "scripts/preview.py", "book/draft.md", "out")
    assert project.pages_run_by(preview) == ["draft"]
    assert "the other page" in Path(preview.stdout.strip()).read_text()
