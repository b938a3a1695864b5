"""The front page, the phone's menu and the search, as a reader uses them."""

import re
from urllib.parse import urldefrag

import pytest
from playwright.sync_api import expect

from underload.report.palette import STEP_COLOURS

STEPS = ["connection", "loop", "routing", "pool", "database"]
ON_CALL = "reference/my-service-is-down.html"


def tab_to(page, target):
    for _ in range(120):
        page.keyboard.press("Tab")
        if target.evaluate("target => target === document.activeElement"):
            return
    pytest.fail(f"The Tab key never reaches {target}")


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (390, 800)])
def test_the_first_screen_shows_the_failure_and_the_fix(visit, width, height):
    page = visit("index.html", width, height)
    for part in (".ul-outcomes", ".ul-key", ".ul-diff"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    before, after = page.locator(".ul-outcomes > div").all()
    expect(before).to_contain_text(re.compile(r"before.*all served.*% failed.*% failed"))
    expect(after).to_contain_text(re.compile(r"after(.*all served){3}"))
    expect(page.locator(".ul-new")).to_contain_text("await ask_provider")


def test_the_front_page_and_the_chapter_report_the_same_run(visit):
    told = visit("index.html").locator(".ul-marks").nth(2).get_attribute("aria-label")
    ok, sent = re.match(r"broken, 500 clients: ([\d,]+) of ([\d,]+) ", told).groups()
    row = visit("start/meltdown.html").locator(".ul-first", has_text="broken-500").first
    assert row.locator("td").all_inner_texts()[:2] == [sent, ok]


def test_the_map_leads_to_each_part_by_click_and_by_keyboard(visit, site_url):
    page = visit("index.html")
    links = page.locator(".ul-path a")
    parts = [f"{site_url}{step}/index.html" for step in STEPS]
    assert links.evaluate_all("links => links.map(link => link.href)") == parts
    tab_to(page, links.nth(3))
    page.keyboard.press("Enter")
    page.wait_for_url(parts[3])
    page.locator(".ul-path [role=listitem]").first.click(position={"x": 20, "y": 20})
    page.wait_for_url(parts[0])


def test_the_front_page_has_three_ways_in_and_both_tools(visit):
    cards = visit("index.html").locator("article h3 > a:not(.headerlink)")
    assert [card.get_attribute("href") for card in cards.all()] == [
        "start/meltdown.html",
        ON_CALL,
        "practice/facilitator.html",
        "play/simulator.html",
        "play/calculator.html",
    ]


def test_a_step_has_one_colour_and_one_number_in_the_menu_and_on_the_map(visit):
    page = visit("index.html")
    looks = "marks => marks.map(mark => [mark.textContent, getComputedStyle(mark).backgroundColor])"
    wanted = [
        [str(number), f"rgb{tuple(bytes.fromhex(STEP_COLOURS[step][1:]))}"]
        for number, step in enumerate(STEPS, 1)
    ]
    assert page.locator("nav .step-mark").evaluate_all(looks) == wanted
    assert page.locator(".ul-path .ul-mark").evaluate_all(looks) == wanted


def test_the_phone_menu_works_by_touch(visit):
    page = visit("index.html", width=390, has_touch=True, is_mobile=True)
    menu = page.locator("#pst-primary-sidebar-modal")
    page.locator(".primary-toggle").tap()
    expect(menu).to_be_visible()
    page.touchscreen.tap(380, 400)
    expect(menu).to_be_hidden()
    page.locator(".primary-toggle").tap()
    menu.get_by_role("link", name="The connection leak").tap()
    page.wait_for_url("**/pool/connection-leak.html")


def test_the_phone_menu_works_by_keyboard(visit):
    page = visit("start/meltdown.html", width=390)
    button, menu = page.locator(".primary-toggle"), page.locator("#pst-primary-sidebar-modal")
    tab_to(page, button)
    page.keyboard.press("Enter")
    expect(menu).to_be_visible()
    page.keyboard.press("Escape")
    expect(menu).to_be_hidden()
    expect(button).to_be_focused()
    page.keyboard.press("Enter")
    tab_to(page, menu.get_by_role("link", name="The backlog"))
    page.keyboard.press("Enter")
    page.wait_for_url("**/connection/backlog.html")


@pytest.mark.parametrize(
    ("error", "chapter", "also"),
    [
        ("TooManyConnectionsError", "pool/too-many-connections.html", "database/scale-out.html"),
        ("QueuePool limit", "pool/pool-size.html", "pool/connection-leak.html"),
    ],
)
def test_a_search_for_an_error_lists_its_explanation_first(visit, error, chapter, also):
    page = visit("loop/index.html", width=390)
    page.locator("button.search-button:visible").click()
    page.locator("#pst-search-dialog input").fill(error)
    page.keyboard.press("Enter")
    expect(page.locator(".search-summary")).to_contain_text("Search finished", timeout=30_000)
    links = page.locator("ul.search > li > a").all()
    found = [urldefrag(link.get_attribute("href")).url for link in links]
    assert set(found[:2]) == {chapter, ON_CALL}
    assert also in found
