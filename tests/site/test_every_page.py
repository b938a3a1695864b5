"""Each page, loaded once. `visit` fails on a script error or a request to another host."""

from pathlib import Path

import pytest

BOOK = Path(__file__).resolve().parents[2] / "book"
PAGES = sorted(
    source.relative_to(BOOK).with_suffix(".html").as_posix()
    for source in BOOK.rglob("*.md")
    if not any(
        folder.startswith(("_", ".", "my-")) for folder in source.parent.relative_to(BOOK).parts
    )
)

# What is folded away must be as sound as the rest. A colour in mid-fade would be misjudged.
UNFOLD = """() => {
  document.head.insertAdjacentHTML("beforeend", "<style>* { transition: none !important }</style>");
  for (const fold of document.querySelectorAll("article details")) fold.open = true;
}"""
# The theme scrolls the article by itself, which hides an overflow from the page's own width.
SIDEWAYS = """() => [...document.querySelectorAll("html, .bd-article-container")]
  .map(box => box.scrollWidth - box.clientWidth)"""
# Contrast is by far axe's slowest rule, and depends only on how text looks: its colour, its size
# and the backgrounds under it. This marks three samples of each look that is not yet known.
MARK_NEW_LOOKS = """known => {
  const under = (element) => {
    if (!element) return "";
    const { backgroundColor, opacity } = getComputedStyle(element);
    const isClear = backgroundColor === "rgba(0, 0, 0, 0)" && opacity === "1";
    return (isClear ? "" : ` ${backgroundColor} ${opacity}`) + under(element.parentElement);
  };
  const samples = {};
  for (const element of document.querySelectorAll("article *")) {
    delete element.dataset.sample;
    const hasText = [...element.childNodes].some((n) => n.nodeType === 3 && /\\w\\w/.test(n.data));
    if (!hasText || !element.checkVisibility()) continue;
    const { color, fontSize, fontWeight } = getComputedStyle(element);
    const look = `${color} ${fontSize} ${fontWeight}${under(element)}`;
    if (known.includes(look)) continue;
    samples[look] = (samples[look] ?? 0) + 1;
    if (samples[look] <= 3) element.dataset.sample = "";
  }
  return Object.keys(samples);
}"""


@pytest.fixture(scope="module")
def check_contrast(accessibility_findings):
    legible = []

    def check_contrast(page):
        if looks := page.evaluate(MARK_NEW_LOOKS, legible):
            assert accessibility_findings(page, "[data-sample]", runOnly=["color-contrast"]) == []
            legible.extend(looks)

    return check_contrast


def test_every_page_fits_a_phone_and_is_accessible(
    visit, accessibility_findings, check_contrast, subtests
):
    page = visit("index.html")  # one tab for all: a new one costs more than a page does
    for path in PAGES:
        with subtests.test(path):
            page.set_viewport_size({"width": 390, "height": 800})
            page.emulate_media(color_scheme="light")
            assert page.goto(path).ok
            page.evaluate(UNFOLD)
            assert page.evaluate(SIDEWAYS) == [0, 0]
            assert accessibility_findings(page, rules={"color-contrast": {"enabled": False}}) == []

            # At this width no text is left out or scrolled out of sight.
            page.set_viewport_size({"width": 1280, "height": 800})
            check_contrast(page)
            page.emulate_media(color_scheme="dark")
            page.wait_for_selector("html[data-theme=dark]", state="attached")
            check_contrast(page)


@pytest.mark.parametrize("path", ["search.html?q=pool", "genindex.html"])
def test_the_generated_pages_fit_a_phone(path, visit):
    page = visit(path, width=390)
    page.wait_for_load_state("networkidle")
    assert page.evaluate(SIDEWAYS) == [0, 0]
