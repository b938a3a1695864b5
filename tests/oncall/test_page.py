"""The page cannot gain an error, a check or a link that nothing tests."""

import ast
import re
from pathlib import Path

from . import page


def first_arguments(function):
    """What the tests in this folder pass to a function, or look up in a table of that name."""
    for file in Path(__file__).parent.glob("test_*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(function):
                yield ast.literal_eval(node.args[0])
            elif isinstance(node, ast.Subscript) and ast.unparse(node.value).endswith(function):
                yield ast.literal_eval(node.slice)


def anchors(markdown):
    headings = re.findall(r"^#{1,3} (.+)", markdown, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_a_test_provokes_every_error():
    assert {page.error(words) for words in first_arguments("provoked")} == set(page.ERRORS)


def test_a_test_runs_every_block():
    run = {*first_arguments(".paste"), *first_arguments("page.BLOCKS")}
    assert sorted(run) == sorted(name for name, _ in page.NAMED)


def test_every_error_in_the_index_is_one_that_is_provoked():
    index = page.TEXT.partition("## Find your error")[2].partition("\n## ")[0]
    entries = re.findall(r"\[`(.+?)`\]", index)
    assert entries
    for entry in entries:
        pattern = ".+".join(map(re.escape, entry.split(" … ")))
        assert any(re.search(pattern, error) for error in page.ERRORS), entry


def test_the_reader_is_told_to_set_every_variable():
    declared = set(re.findall(r"^([A-Z_]+)=", page.BLOCKS["variables"].content, re.MULTILINE))
    declared |= set(re.findall(r"Set `([A-Z_]+)` to", page.TEXT))
    assert set(re.findall(r"\$([A-Z_]+)", page.TEXT)) == declared


def test_every_link_leads_somewhere():
    assert len(anchors(page.TEXT)) == len(set(anchors(page.TEXT)))
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.TEXT):
        target = (page.FILE.parent / path if path else page.FILE).read_text(encoding="utf-8")
        assert not anchor or anchor in anchors(target), anchor
