"""The page's own error texts and pasted blocks, so that no test keeps a copy of them."""

import re
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

FILE = Path(__file__).parents[2] / "book" / "reference" / "my-service-is-down.md"
TEXT = FILE.read_text(encoding="utf-8")
TOKENS = MarkdownIt().parse(TEXT)
FENCES = [
    (before, token)
    for before, token in pairwise(TOKENS)
    if token.type == "fence" and token.info != "{warning}"
]

# Each line of a `text` block is an error, in which … stands for whatever varies.
ERRORS = [
    line for _, fence in FENCES if fence.info == "text" for line in fence.content.splitlines()
]


def _name(before, fence):
    comment = re.fullmatch(r"<!-- block: ([\w-]+) -->\s*", before.content)
    return comment[1] if comment else f"the unnamed block at line {fence.map[0] + 1}"


NAMED = [(_name(before, fence), fence) for before, fence in FENCES if fence.info != "text"]
BLOCKS = dict(NAMED)


def error(words):
    (found,) = [line for line in ERRORS if words in line]
    return found


def provoked(words, output):
    """Assert that the page's error with these words is in what the software said, in full."""
    pattern = ".+".join(map(re.escape, error(words).split("…")))
    assert re.search(pattern, str(output)), f"{error(words)!r} is not in:\n{output}"


def explained(reading):
    """A word from a check's output, which the page must tell its reader about."""
    assert f"`{reading}`" in TEXT
    return reading
