"""The calculator, as a reader uses it, and against the command whose Python it runs."""

import random
import re
import subprocess
import sys
import tomllib
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from underload.capacity.drivers import DRIVERS

PAGE = "play/calculator.html"
NAMES = ['<img src=x onerror="alert(1)">', 'a"\\&=#%+ b', "007", "__proto__", "café 👩‍💻"]

expect.set_options(timeout=30_000)  # a busy machine is slow to start Python


def settled(page):
    expect(page.locator("#calculator")).to_have_attribute("aria-busy", "false")
    return page


def verdict(page):
    return page.locator(".calc-verdict p")


def field(page, name):
    return page.locator(f'[name="{name}"]')


def button(page, name):
    return page.locator("#calculator").get_by_role("button", name=name, exact=True)


def download(page, folder):
    with page.expect_download() as started:
        button(page, "Download budget.toml").click()
    file = folder / started.value.suggested_filename
    started.value.save_as(file)
    return file


def follow(page, link):
    """Change the address of an open page, and wait for what it makes of it."""
    page.evaluate(
        """link => new Promise(done => {
            addEventListener("hashchange", () => done(), { once: true });
            location.hash = link;
        })""",
        link,
    )
    settled(page)


def test_it_opens_on_one_service_and_answers_each_change(visit):
    page = visit(PAGE)
    expect(verdict(page)).to_have_text(
        "Does not fit: 120 connections to PostgreSQL, with 97 available."
    )
    expect(page.locator("#calculator input:visible")).to_have_count(6)
    expect(page.locator(".calc-report")).to_contain_text("too many clients already")
    expect(page.locator(".calc-report")).to_contain_text("api: 24 a worker")
    track = page.locator(".calc-track").bounding_box()
    assert page.locator(".calc-part").bounding_box()["width"] == pytest.approx(
        track["width"], abs=1
    )
    overflow = page.get_by_label("max_overflow", exact=True)
    expect(overflow).to_have_attribute("placeholder", "10")

    button(page, "Lower workers").click()
    expect(verdict(page)).to_have_text("Fits: 90 of 97 connections.")
    expect(page.locator(".calc-bar")).to_contain_text("7 spare")

    overflow.fill("ten")
    expect(overflow).to_have_accessible_description(re.compile("must be a whole number"))
    expect(overflow).to_have_attribute("aria-invalid", "true")
    expect(page.locator(".calc-report")).to_be_hidden()
    expect(button(page, "Download budget.toml")).to_be_hidden()
    overflow.fill("0")
    expect(verdict(page)).to_have_text("Fits: 60 of 97 connections.")

    page.get_by_label("Pool in each worker").select_option("psycopg_pool")
    expect(verdict(page)).to_have_text("Fits: 12 of 97 connections.")
    page.get_by_label("min_size", exact=True).fill("6")
    expect(page.get_by_label("max_size", exact=True)).to_have_attribute("placeholder", "6")

    button(page, "Fits, but too small").click()
    expect(verdict(page)).to_contain_text("But a pool is too small")
    expect(page.get_by_label("Checkouts a second")).to_have_value("400")
    expect(button(page, "Fits, but too small")).to_have_attribute("aria-pressed", "true")


def test_a_fleet_is_built_and_shared_by_keyboard(visit):
    page = visit(PAGE, permissions=["clipboard-read", "clipboard-write"])

    def tab_to(target, key="Tab"):
        for _ in range(40):
            if target.evaluate("element => element === document.activeElement"):
                return page.keyboard
            page.keyboard.press(key)
        pytest.fail(f"The keyboard does not reach {target}")

    button(page, "One service").focus()
    tab_to(field(page, "service.0.replicas")).press("ArrowUp")
    tab_to(page.get_by_text("Autoscaling and deploys")).press("Enter")
    tab_to(field(page, "service.0.surge")).type("25%")
    expect(verdict(page)).to_contain_text("360 connections to PostgreSQL")
    tab_to(button(page, "Add a pool")).press("Enter")
    page.keyboard.press("ArrowDown")  # to asyncpg
    expect(verdict(page)).to_contain_text("480 connections to PostgreSQL")
    tab_to(button(page, "Add a service")).press("Space")
    page.keyboard.type("jobs")
    tab_to(button(page, "Add PgBouncer")).press("Enter")
    expect(verdict(page)).to_contain_text("495 connections to PgBouncer, with 100 available")
    tab_to(field(page, "pgbouncer.max_client_conn")).type("500")
    fits = "Fits: 20 of 97 connections, and 495 of 500 PgBouncer clients."
    expect(verdict(page)).to_have_text(fits)
    expect(page).to_have_url(re.compile("max_client_conn=500"))
    tab_to(button(settled(page), "Copy link")).press("Enter")
    expect(page.get_by_text("Copied.")).to_be_visible()

    other = visit(page.evaluate("navigator.clipboard.readText()"))
    expect(verdict(other)).to_have_text(fits)
    expect(field(other, "service.1.name")).to_have_value("jobs")
    expect(field(other, "service.0.surge")).to_be_visible()

    tab_to(button(page, "Remove PgBouncer"), "Shift+Tab").press("Enter")
    tab_to(button(page, "Remove service 2"), "Shift+Tab").press("Enter")
    tab_to(button(page, "Remove pool 1"), "Shift+Tab").press("Enter")
    expect(verdict(page)).to_contain_text("120 connections to PostgreSQL")


def some_budget(seed):
    """A link's pairs. Each optional key is there about half of the time."""
    dice = random.Random(seed)
    has_pooler = seed % 2

    def some(**choices):
        return [(key, dice.choice(each)) for key, each in choices.items() if dice.random() < 0.5]

    routes = ["direct", "pgbouncer", "pgbouncer"] if has_pooler else ["direct"]
    sizes = {
        "pool_size": [0, 2, 2, 5, 5, 20],
        "max_overflow": [-1, 0, 0, 0, 3],
        "min_size": [1, 2],
        "max_size": [2, 8],
    }
    pairs = []
    for name in [NAMES[seed % len(NAMES)], "", "jobs"][: dice.randint(1, 3)]:
        pairs += [("service", name), ("via", dice.choice(routes))]
        pairs += some(replicas=[0, 2, 3], max_replicas=[3, 6], surge=[1, "25%"], workers=[2, 4])
        for driver in dice.choices(list(DRIVERS), k=dice.randint(1, 2)):
            pairs += [("pool", driver), *some(max_in_use=[1, 4], via=routes)]
            pairs += some(**{key: sizes[key] for key in DRIVERS[driver].sizes})
            if dice.random() < 0.3:
                pairs += [("rate", dice.choice([5, 1234.5])), ("hold_ms", dice.choice([1, 12.5]))]
    pairs += [("postgres", ""), *some(max_connections=[40, 2500], reserved=[5], headroom=[10])]
    if has_pooler:
        pairs += [("pgbouncer", ""), *some(replicas=[2], pool_mode=["session", "transaction"])]
        pairs += some(pairs=[2, 3], databases=[2], default_pool_size=[5, 60], reserve_pool_size=[5])
        pairs += some(max_db_connections=[30], max_client_conn=[20, 5000])
    return [*pairs, ("format", 1)]


def as_the_command_orders_it(page):
    return page.evaluate(
        """() => [
            ".calc-verdict p",
            ".calc-ledger :is(th, td), .calc-footnote",
            ".calc-finding > *",
        ].flatMap(part => [...document.querySelectorAll(part)].map(each => each.textContent))"""
    )


def test_its_answer_is_the_commands_answer_on_the_downloaded_file(visit, tmp_path):
    page, seen = settled(visit(PAGE)), ""
    for seed in range(20):
        follow(page, urlencode(some_budget(seed)))
        assert page.locator(".calc-notice").text_content() == "", seed
        file = download(page, tmp_path)
        command = [sys.executable, "-m", "underload", "budget", file]
        done = subprocess.run(command, capture_output=True, encoding="utf-8")

        assert " ".join(as_the_command_orders_it(page)).split() == done.stdout.split(), seed
        assert done.returncode == (0 if page.locator(".calc-holds").count() else 1)
        assert bool(page.locator(".calc-over").count()) == done.stdout.startswith("Does not fit")
        name = NAMES[seed % len(NAMES)]
        assert tomllib.loads(file.read_text("utf-8"))["service"][0]["name"] == name
        assert field(page, "service.0.name").input_value() == name
        assert page.locator("#calculator img").count() == 0
        seen += " ".join(done.stdout.split())
    kinds = ["Fits:", "unbounded", "'s max_client_conn", "'s max_connections", "too small."]
    assert [kind for kind in [*kinds, "Take care", "cap every"] if kind not in seen] == []


def test_a_damaged_link_is_named_and_an_example_shown(visit):
    page = settled(visit(f"{PAGE}#service=api&workers=4&pool=sqlalchemy&pool_size=2"))
    notice = page.locator(".calc-notice")
    expect(notice).to_contain_text("may have been cut short")
    for link, message in [
        ("%E0%A4%A", "may have been cut short"),
        ("service=a&workers=-4&pool=asyncpg&format=1", "workers must be a whole number"),
        ("service=a&w<b>=4&pool=asyncpg&format=1", "no key named 'w<b>'"),
        ("service=a&__proto__=4&pool=asyncpg&format=1", "not a key"),
        ("service=a" + "&pool=asyncpg" * 31 + "&format=1", "up to 30 pools"),
    ]:
        follow(page, link)
        expect(notice).to_contain_text("This link is damaged")
        expect(notice).to_contain_text(message)
        expect(button(page, "One service")).to_have_attribute("aria-pressed", "true")

    field(page, "service.0.workers").fill("2")
    expect(notice).to_be_empty()
    follow(page, "reading-the-answer")  # a heading is not a budget
    expect(notice).to_be_empty()
    expect(verdict(page)).to_have_text("Fits: 60 of 97 connections.")


@pytest.mark.parametrize("dark", [False, True])
def test_unfolded_on_a_phone_it_fits_and_is_accessible(dark, visit, accessibility_findings):
    link = f"service={'w' * 63}&replicas=9999&workers=9999&surge=1&via=pgbouncer&pool=sqlalchemy"
    link += "&rate=9&hold_ms=9&pool=asyncpg&service=&pool=unpooled&pgbouncer=&format=1"
    page = settled(visit(f"{PAGE}#{link}", width=390, dark=dark))
    expect(verdict(page)).to_be_in_viewport()
    page.locator("#calculator details").evaluate_all("all => all.forEach(d => d.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("#calculator").evaluate("e => e.scrollWidth <= e.clientWidth")
    assert accessibility_findings(page, "#calculator") == []


def test_it_works_from_a_disk(site, browser):
    page = browser.new_page()
    page.goto(f"{(site / PAGE).as_uri()}#service=api&workers=3&pool=asyncpg&format=1")
    expect(verdict(page)).to_have_text("Fits: 30 of 97 connections.")
    page.close()


def test_python_is_small_and_loaded_on_no_other_page(site):
    loading = [file for file in site.rglob("*.html") if "calculator/start.js" in file.read_text()]
    assert loading == [site / PAGE]
    assert (site / "_static/calculator/python.js").stat().st_size < 2_000_000
