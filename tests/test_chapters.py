"""What a chapter tells its reader to type must be accepted, and what it asks must be fair."""

import ast
import re
from collections import Counter

import pytest

from underload import questions
from underload.lab import catalog
from underload.lab.overrides import resolve
from underload.paths import LABS

BOOK = LABS.parent / "book"
PAGES = {path: path.read_text("utf-8") for path in sorted(BOOK.rglob("*.md"))}
CHARTS = ("steps", "timeline", "sweep", "bars")

every_lab = pytest.mark.parametrize("name", catalog.names())


@pytest.fixture
def chapter(name):
    return PAGES[BOOK / catalog.find(name).part / f"{name}.md"]


def calls(page, *methods):
    for cell in re.findall(r"^```\{code-cell\}.*?\n(?::.*?\n)*(.*?)^```$", page, re.M | re.S):
        for node in ast.walk(ast.parse(cell)):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in methods:
                yield node


def asked_on(page):
    """The file and the number of each question that a page shows."""
    for call in calls(page, "predict", "quiz"):
        name, *number = map(ast.literal_eval, call.args)
        every = range(1, len(questions.read(name)) + 1)
        yield from ((name, n) for n in (every if call.func.attr == "quiz" else number or [1]))


def anchors(page):
    headings = re.findall(r"^#{1,3} (.+)", page, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@every_lab
def test_its_what_if_settings_are_valid(name, chapter):
    for command in re.findall(r"`([^`\n]*--set [^`]*)`", chapter):
        typed = dict(re.findall(r"--set\s+([\w.]+)=(\S+)", command.replace("…", "8")))
        assert len(resolve(catalog.find(name), typed)) == command.count("--set"), command


@every_lab
def test_it_ends_with_its_exercise(name, chapter):
    assert f"underload start {name} " in chapter.split("## Your turn")[1]
    assert (catalog.find(name).folder / "exercise.py").is_file()


@every_lab
def test_it_asks_for_a_prediction_before_it_runs(name, chapter):
    assert chapter.index(f'underload.predict("{name}")') < chapter.index("run = underload.run(")


@every_lab
def test_its_charts_have_titles(chapter):
    for call in calls(chapter, *CHARTS):
        assert "title" in [keyword.arg for keyword in call.keywords], ast.unparse(call)


@pytest.mark.parametrize("part", catalog.PARTS)
def test_a_part_ends_with_a_self_test_whose_reasons_lead_to_chapters(part):
    contents = re.findall(rf"file: ({part}/\S+)", (BOOK / "_toc.yml").read_text("utf-8"))
    assert contents[-1] == f"{part}/self-test"
    asked = list(asked_on(PAGES[BOOK / part / "self-test.md"]))
    assert len(asked) == 5  # as the pages say
    for name, number in asked:
        for choice in questions.read(name)[number - 1].choices:
            assert re.search(r"\]\(\S+\.md", choice.why), choice.why


def test_every_question_is_well_formed_and_shown_once():
    written = [
        (name, number)
        for name in questions.files()
        for number, _ in enumerate(questions.read(name), 1)
    ]
    assert Counter(each for page in PAGES.values() for each in asked_on(page)) == Counter(written)


def test_links_in_questions_lead_somewhere():
    """Sphinx checks the links in a page's prose, but not those in a cell's output."""
    for path, page in PAGES.items():
        for name in dict(asked_on(page)):
            text = questions.files()[name].read_text("utf-8")
            for target, anchor in re.findall(r"\]\(([^):#]+)(?:#([^)]+))?\)", text):
                linked = PAGES.get((path.parent / target).resolve())
                assert linked, f"{name} links to {target}"
                assert not anchor or anchor in anchors(linked), f"{name}: {target}#{anchor}"


def test_neither_place_nor_length_gives_the_answers_away():
    every = [question for name in questions.files() for question in questions.read(name)]
    guesses = {
        "first": lambda choices: choices[0],
        "second": lambda choices: choices[1],
        "last but one": lambda choices: choices[-2],
        "last": lambda choices: choices[-1],
        "longest": lambda choices: max(choices, key=lambda choice: len(choice.text)),
        "shortest": lambda choices: min(choices, key=lambda choice: len(choice.text)),
    }
    for habit, guess in guesses.items():
        score = sum(guess(question.choices).right is not None for question in every) / len(every)
        assert score < 0.4, f"Always choosing the {habit} scores {score:.0%}"


def test_the_simulator_has_the_presets_and_goals_that_chapters_name():
    scripts = "".join(file.read_text("utf-8") for file in BOOK.glob("_widgets/simulator/*.js"))
    named = {
        name
        for lab in catalog.everything()
        for paragraph in PAGES[BOOK / lab.part / f"{lab.name}.md"].split("\n\n")
        if "play/simulator.md" in paragraph
        for name in re.findall(r"\*([A-Z][^*]+)\*", paragraph)
    }
    assert named
    assert named <= set(re.findall(r'title: "(.+?)"', scripts))
