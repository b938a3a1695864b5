"""What can be told from the published files, with no browser."""

import re
import sys
import tempfile
import tomllib
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup

ROOT = Path(__file__).resolve().parents[2]
MOST_BYTES = 300_000
UNIT = re.compile(r"\d\s(ms|s)\b|, (ms|µs|MiB)\b|\bseconds?\b|%")


@pytest.fixture(scope="module")
def pages(site):
    files = (file for file in sorted(site.rglob("*.html")) if "_static" not in file.parts)
    return {
        file.relative_to(site).as_posix(): BeautifulSoup(file.read_text("utf-8"), "html.parser")
        for file in files
    }


@pytest.fixture(scope="module")
def articles(pages):
    """The book's own pages, without the search page and the index."""
    return {name: page.article for name, page in pages.items() if source_of(name).is_file()}


def source_of(name):
    return ROOT / "book" / Path(name).with_suffix(".md")


def cells_of(name):
    return "\n".join(re.findall(r"```\{code-cell\}(.*?)\n```", source_of(name).read_text(), re.S))


def test_every_internal_link_and_anchor_leads_somewhere(site, pages):
    anchors = {site / name: {tag["id"] for tag in p(id=True)} for name, p in pages.items()}
    links = {
        (name, tag[attribute])
        for name, page in pages.items()
        for attribute in ("href", "src", "action")
        for tag in page(attrs={attribute: True})
    }
    errors = tomllib.loads((ROOT / "book/_errors.toml").read_text())
    for place in (place for places in errors.values() for place in places):
        page, _, anchor = place.partition("#")
        links.add(("search.html", f"{page}.html#{anchor}"))

    def is_broken(name, link):
        url = urlsplit(link)
        if url.scheme or url.netloc:
            return url.hostname in ("localhost", "127.0.0.1") or url.scheme == "file"
        target = ((site / name).parent / unquote(url.path)).resolve() if url.path else site / name
        if url.path.startswith("/") or not (target.is_relative_to(site) and target.is_file()):
            return True
        return bool(url.fragment) and unquote(url.fragment) not in anchors.get(target, ())

    assert len(links) > 10 * len(pages)
    assert sorted(link for link in links if is_broken(*link)) == []


def test_no_file_holds_a_path_of_the_build_machine(site):
    folders = {ROOT, Path(sys.prefix), Path.home()} - {Path("/")}
    paths = [f"{folder}/" for folder in folders] + [f"{tempfile.gettempdir()}/underload"]
    paths += [f"{tempfile.gettempdir()}/ipykernel", f"{tempfile.gettempdir()}/library-"]
    path = re.compile(rb"(?<![\w.])(?:%s)[\w./-]*" % "|".join(map(re.escape, paths)).encode())
    found = {
        (file.relative_to(site).as_posix(), match[0])
        for file in site.rglob("*")
        if file.is_file() and any(each.encode() in file.read_bytes() for each in paths)
        for match in path.finditer(file.read_bytes())
    }
    assert found == set()


def test_a_page_and_its_images_are_light(site, articles):
    def weight(name):
        images = [(site / name).parent / image["src"] for image in articles[name]("img")]
        return sum(file.stat().st_size for file in [site / name, *images])

    assert {name: weight(name) for name in articles if weight(name) >= MOST_BYTES} == {}


def test_a_page_does_not_wait_for_the_search_index_or_the_icon_script(pages, articles):
    scripts = {script["src"] for name in articles for script in pages[name]("script", src=True)}
    assert any("pydata-sphinx-theme.js" in script for script in scripts)
    assert [script for script in scripts if re.search("searchindex|fontawesome", script)] == []


def test_every_chart_has_a_title_units_and_alternative_text(articles):
    charts = [(name, c) for name, each in articles.items() for c in each.select(".ul-figure")]
    assert len(charts) > 40
    for name, chart in charts:
        title = chart.select_one(".ul-title").get_text()
        assert len(title.split()) >= 5, (name, title)
        assert chart["aria-label"].split() == title.split(), (name, title)
        assert UNIT.search(chart.get_text(" ").replace(title, "")), (name, title)
        # Bars have their figures beside them as text. A drawing must say its own.
        drawings = chart.select("svg, .ul-marks")
        readings = [each.get("aria-label", "") for each in drawings]
        readings += [each.get_text() for each in chart.select(".ul-label > b") if each.get_text()]
        assert readings and all(re.search(r"\d", each) for each in readings), (name, title)


def test_a_page_that_shows_a_measurement_says_what_it_ran_on(articles):
    # The budget is arithmetic, and comes out the same on any machine.
    measured = [name for name in articles if re.search(r"\.run\(.(?!underload b)", cells_of(name))]
    assert {"index.html", "start/meltdown.html", "your-service/find-the-fault.html"} < set(measured)
    conditions = re.compile(r"(docker|local) runtime · \d+ cores? · .*fastapi \d.*uvicorn \d")
    assert [name for name in measured if not conditions.search(articles[name].get_text())] == []


def test_every_page_describes_itself_to_a_link_preview(pages, articles):
    for name, article in articles.items():
        tags = {t.get("property") or t.get("name"): t.get("content") for t in pages[name]("meta")}
        assert tags["og:title"] == article.h1.get_text().removesuffix("#"), name
        assert tags["og:description"] == tags["description"], name
        assert 30 < len(tags["description"]) <= 200, name
