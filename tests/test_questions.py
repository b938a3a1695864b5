"""Reading a file of questions, and what a cell shows of it."""

import runpy

import pytest
from bs4 import BeautifulSoup

import underload
from underload import UnderloadError, questions
from underload.paths import LABS

ASK = '[[question]]\nask = "How many?"\n'
WRONG = '[[question.choice]]\nwrong = "80"\nwhy = "No overflow."\n'
RIGHT = '[[question.choice]]\nright = "120"\nwhy = "See [the sum](../pool/size.md#why)."\n'


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(questions, "FOLDER", tmp_path)
    monkeypatch.delenv("UNDERLOAD_RECORDS", raising=False)
    monkeypatch.delenv("UNDERLOAD_PAGE_URL", raising=False)
    return lambda *parts: (tmp_path / "pools.toml").write_text("".join(parts))


def shown(fragment):
    return BeautifulSoup(fragment._repr_html_(), "html.parser")


def test_each_choice_is_closed_over_its_own_verdict_and_reason(write):
    write(ASK, WRONG, RIGHT)
    page = shown(underload.predict("pools"))
    assert [
        (choice.summary.get_text(), choice.div.get_text().strip(), choice.has_attr("open"))
        for choice in page("details")
    ] == [("A 80", "Wrong. No overflow.", False), ("B 120", "Right. See the sum.", False)]
    assert page.select("script, [id], [name]") == []


def test_predict_asks_one_question_and_quiz_asks_all(write):
    write(ASK, WRONG, RIGHT, ASK.replace("many", "long"), RIGHT, WRONG)
    assert shown(underload.predict("pools", 2)).select_one(".ul-ask").p.string == "How long?"
    labels = [group["aria-label"] for group in shown(underload.quiz("pools"))(role="group")]
    assert labels == ["Question 1 of 2", "Question 2 of 2"]


def test_a_terminal_gets_every_choice_before_any_verdict(write):
    write(ASK, WRONG, RIGHT)
    asked, _, answers = repr(underload.predict("pools")).partition("Choose before you read on.")
    assert asked == "Predict. How many?\n\n  A. 80\n  B. 120\n\n"
    assert answers.startswith("\n\nA. Wrong. No overflow.\n\nB. Right. ")


def test_html_in_a_question_stays_text(write):
    markup = "<img src=x onerror=alert(1)>"
    write(
        ASK.replace("How many?", markup), WRONG.replace("80", markup), RIGHT.replace("See", markup)
    )
    page = shown(underload.predict("pools"))
    assert page("img") == []
    assert page.get_text().count(markup) == 3


@pytest.mark.parametrize(
    ("environment", "addresses"),
    [
        ({}, ["../pool/size.md#why"]),
        ({"UNDERLOAD_RECORDS": "records"}, ["../pool/size.html#why"]),
        (
            {"UNDERLOAD_PAGE_URL": "https://example.org/book/loop/a.html"},
            ["https://example.org/book/pool/size.html#why"],
        ),
        ({"UNDERLOAD_PAGE_URL": "", "UNDERLOAD_RECORDS": "records"}, []),
    ],
    ids=["jupyterlab", "site", "download", "download-from-an-unpublished-site"],
)
def test_a_link_leads_to_the_page_where_the_reader_is(environment, addresses, write, monkeypatch):
    write(ASK, WRONG.replace("No overflow.", "[Docs](https://example.org/a.md)"), RIGHT)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    page = shown(underload.predict("pools"))
    assert [link["href"] for link in page("a")] == ["https://example.org/a.md", *addresses]
    assert "See the sum." in page.get_text()


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([ASK, WRONG, WRONG], "question 1: a question needs one right choice, not 0"),
        ([ASK, WRONG, RIGHT, ASK, RIGHT, RIGHT], "question 2: .* one right choice, not 2"),
        ([ASK, RIGHT], "question 1 choice: .* at least 2"),
        ([ASK, RIGHT, *[WRONG] * 6], "question 1 choice: .* at most 6"),
        ([ASK, RIGHT, WRONG.replace("No overflow.", " ")], "question 1 choice 2 why: "),
        ([ASK, RIGHT, WRONG + 'right = "80"'], "choice 2: a choice needs either"),
        ([ASK, RIGHT, WRONG + 'hint = "x"'], "choice 2 hint: Extra"),
        ([""], "question: Field required"),
        (["ask ="], "is not TOML"),
    ],
)
def test_a_faulty_file_is_refused_with_the_place(parts, message, write):
    write(*parts)
    with pytest.raises(UnderloadError, match=rf"pools\.toml.*{message}"):
        underload.quiz("pools")


def test_a_question_that_does_not_exist_is_refused(write):
    write(ASK, WRONG, RIGHT)
    with pytest.raises(UnderloadError, match="Did you mean 'pools'"):
        underload.quiz("../pools")
    for number in (0, 2, "1"):
        with pytest.raises(UnderloadError, match=r"has no question .* Its last is 1"):
            underload.predict("pools", number)


def test_an_edit_runs_again_only_the_page_that_asks(write, monkeypatch):
    monkeypatch.setenv("UNDERLOAD_RUNTIME", "local")
    digest = runpy.run_path(str(LABS.parent / "book/_ext/rerun.py"))["inputs_digest"]
    pages = ['underload.predict("pools", 2)', 'underload.quiz("pools")', 'underload.quiz("loops")']
    write(ASK, WRONG, RIGHT)
    before = [digest(page) for page in pages]
    write(ASK, RIGHT, WRONG)
    changed = [digest(page) != old for page, old in zip(pages, before, strict=True)]
    assert changed == [True, True, False]
