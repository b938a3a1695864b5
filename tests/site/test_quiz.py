"""The questions, answered as a reader does."""

import re

import pytest
from playwright.sync_api import expect

from underload import questions

CHAPTER = "pool/too-many-connections.html"
SELF_TEST = "pool/self-test.html"


def mark(choice):
    return choice.locator(".ul-letter").evaluate("e => getComputedStyle(e, '::after').content")


def looks(choice):
    """Every style of a choice and of its visible parts, except those that follow from its text."""
    return choice.evaluate(
        """choice => [choice, ...choice.querySelectorAll("summary, .ul-letter")].flatMap(element =>
            [null, "::before", "::after"].map(pseudo => {
                const style = getComputedStyle(element, pseudo);
                return ["color", "background", "border", "font", "content", "cursor"]
                    .map(name => style.getPropertyValue(name));
            }))"""
    )


def test_a_click_opens_that_choices_reason_and_no_other(visit):
    (question,) = questions.read("too-many-connections")
    page = visit(CHAPTER, java_script_enabled=False)
    choices = page.get_by_role("group", name="Predict").locator("details").all()
    assert len(choices) == len(question.choices)

    for opened, (choice, written) in enumerate(zip(choices, question.choices, strict=True)):
        expect(page.locator(".ul-why:visible")).to_have_count(opened)
        choice.get_by_text(written.text).click()
        verdict = "Right" if written.right else "Wrong"
        reason = choice.locator(".ul-why")
        expect(reason).to_be_visible()
        expect(reason).to_have_text(f"{verdict}. {written.why.replace('`', '')}")


def test_choices_look_alike_until_opened_and_then_differ_by_a_mark(visit):
    page = visit(CHAPTER)
    right, wrong = page.locator(".ul-right"), page.locator(".ul-wrong").first
    assert looks(right) == looks(wrong)
    assert not re.search("Right|Wrong|✓|✗", page.locator(".ul-quiz").aria_snapshot())

    right.locator("summary").click()
    wrong.locator("summary").click()
    assert (mark(right), mark(wrong)) == ('"✓"', '"✗"')


def test_a_keyboard_reaches_each_choice_and_follows_a_reason_to_its_chapter(visit, site_url):
    page = visit(SELF_TEST)
    first, second = page.get_by_role("group", name="Question 1 of").locator("details").all()[:2]
    first.locator("summary").focus()

    page.keyboard.press("Tab")  # past the link in the closed reason
    expect(second.locator("summary")).to_be_focused()
    expect(second.locator("summary")).not_to_have_css("outline-style", "none")
    page.keyboard.press("Space")
    expect(second.locator(".ul-why")).to_be_visible()
    page.keyboard.press("Space")
    expect(second.locator(".ul-why")).to_be_hidden()

    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(first.locator(".ul-why")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{site_url}pool/pool-size.html#enough-connections")
    page.wait_for_load_state()
    expect(page.locator("#enough-connections")).to_be_visible()


@pytest.mark.parametrize("dark", [False, True], ids=["light", "dark"])
def test_open_answers_fit_a_phone_and_are_accessible(dark, visit, accessibility_findings):
    page = visit(SELF_TEST, width=390, dark=dark, has_touch=True)
    page.locator(".ul-quiz summary").first.tap()
    expect(page.locator(".ul-why:visible")).to_have_count(1)

    page.locator(".ul-quiz details").evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert accessibility_findings(page) == []


def test_search_excerpts_hold_questions_but_no_reasons(visit):
    page = visit("search.html")
    text = page.evaluate(
        "async path => Search.htmlToText(await (await fetch(path)).text())", SELF_TEST
    )
    assert "Which SQLAlchemy pool" in " ".join(text.split())
    assert not re.search(r"\b(Right|Wrong)\. ", text)
