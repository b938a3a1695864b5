"""Each chapter's download runs wherever the package is installed, and has no dead link."""

import ast
import os
import re
import subprocess
import sys
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from nbclient import NotebookClient
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[2]
BOOK = ROOT / "book"


@pytest.fixture(scope="module")
def notebooks(site):
    sources = site / "_sources"
    found = {
        file.relative_to(sources).with_suffix("").as_posix(): nbformat.read(file, as_version=4)
        for file in sources.rglob("*.ipynb")
    }
    assert found
    return found


def cells(notebook, kind):
    return [cell.source for cell in notebook.cells if cell.cell_type == kind]


def code_nodes(notebook):
    return [node for source in cells(notebook, "code") for node in ast.walk(ast.parse(source))]


def links(html):
    found = BeautifulSoup(html, "html.parser").select("[href], [src]")
    return [each.get("href") or each["src"] for each in found]


def test_every_chapter_offers_one_that_begins_with_what_to_install(site, notebooks):
    for source in BOOK.glob("*/*.md"):
        name, text = source.relative_to(BOOK).with_suffix("").as_posix(), source.read_text()
        declined = re.search(r"^(widget:|download: false)", text, re.MULTILINE)
        if "{code-cell}" in text and (not declined or "\ndownload: true" in text):
            assert f'_sources/{name}.ipynb"' in (site / f"{name}.html").read_text()
            nbformat.validate(notebooks[name])
            assert re.search(r'pip install ".*\[notebook\]', notebooks[name].cells[0].source)


def test_cells_import_only_what_comes_with_the_package(notebooks):
    with_the_package = re.findall(r"^(.+?)==", (ROOT / "docker/requirements.txt").read_text(), re.M)
    installed = {*with_the_package, "ipython", "matplotlib"}
    allowed = {"underload", *sys.stdlib_module_names} | {
        module
        for module, packages in packages_distributions().items()
        if installed & set(map(canonicalize_name, packages))
    }
    for name, notebook in notebooks.items():
        nodes = code_nodes(notebook)
        imported = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
        imported += [n.module or "." for n in nodes if isinstance(n, ast.ImportFrom)]
        assert {module.partition(".")[0] for module in imported} <= allowed, name


def test_cells_name_no_file_of_the_book_or_the_checkout(notebooks):
    for name, notebook in notebooks.items():
        texts = [getattr(node, "value", None) for node in code_nodes(notebook)]
        paths = [t for t in texts if isinstance(t, str) and re.fullmatch(r"[\w.][\w./-]{2,99}", t)]
        assert [path for path in paths if ((BOOK / name).parent / path).exists()] == [], name


def test_prose_is_plain_markdown_whose_links_lead_somewhere(site, notebooks):
    published = os.environ.get("BOOK_URL", "").rstrip("/") + "/"
    for name, notebook in notebooks.items():
        html = MarkdownIt().render("\n\n".join(cells(notebook, "markdown")))
        assert 'class="language-{' not in html, f"{name} has a directive that Jupyter cannot show"
        for link in links(html):
            assert link.startswith(("https://", "http://")), f"{name} links to {link}"
            if link.startswith(published):
                page, _, anchor = link.removeprefix(published).partition("#")
                text = (site / page).read_text()
                assert not anchor or f'id="{anchor}"' in text, f"{name} links to {link}"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel's contents, which a kernel finds ahead of the checkout."""
    folder = tmp_path_factory.mktemp("installed")
    build = ("--system-certs", "build", "--quiet", "--wheel", "--python", sys.executable)
    subprocess.run([sys.executable, "-m", "uv", *build, "--out-dir", folder, ROOT], check=True)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("your-service/index", "Fits: 84 of 92 connections"),
        ("your-service/find-the-fault", "Likely cause: held-connection"),
        ("pool/too-many-connections", "TooManyConnectionsError"),
    ],
)
def test_a_download_runs_in_an_empty_folder(
    name, shown, notebooks, installed, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(installed))
    monkeypatch.setenv("JUPYTER_PATH", str(Path(sys.prefix, "share", "jupyter")))
    monkeypatch.setenv("UNDERLOAD_RUNTIME", "local")
    notebook = notebooks[name]
    which = (
        f"import underload.paths; assert underload.paths.LABS.is_relative_to({str(installed)!r})"
    )
    notebook = nbformat.v4.new_notebook(
        cells=[*notebook.cells, nbformat.v4.new_code_cell(which)], metadata=notebook.metadata
    )

    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    html = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert shown in BeautifulSoup(html, "html.parser").get_text()
    assert [link for link in links(html) if not link.startswith(("http", "#", "data:"))] == []
    assert list(tmp_path.iterdir()) == []
