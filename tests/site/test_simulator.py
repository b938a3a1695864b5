"""The simulator in Chromium: its controls, its model, and that model against the real runs."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

PAGE = "play/simulator.html"
BOOK = Path(__file__).resolve().parents[2] / "book"

PRESETS = {
    "The default pool": ("pool", "client_timeout"),
    "A quiet day": ("none", None),
    "Twice the load": ("pool", "client_timeout"),
    "A blocked loop": ("loop", "client_timeout"),
    "Out of threads": ("routing", "client_timeout"),
    "Too many connections": ("refused", "TooManyConnectionsError"),
    "PgBouncer": ("pgbouncer", None),
}

# For each goal: a tempting answer that falls short, and one that reaches it.
ANSWERS = {
    "Size the pool": ({"pool_size": "21"}, {"pool_size": "18"}),
    "Unblock the loop": ({"workers": "3"}, {"in_thread": True}),
    "Stop the refusals": ({"pool_size": "22"}, {"pool_size": "20", "max_overflow": "2"}),
    "Serve sixteen workers": ({"pgbouncer": "40"}, {"pgbouncer": "90"}),
    "Survive twice the load": ({"limit_concurrency": "100"}, {"limit_concurrency": "20"}),
}


@pytest.fixture
def page(visit):
    return visit(PAGE, reduced_motion="reduce")


def set_by_keyboard(page, settings):
    for name, wanted in settings.items():
        control = page.locator(f"#sim-{name}")
        control.focus()
        if wanted is True:
            page.keyboard.press("Space")
            continue
        stops = page.evaluate("name => Simulator.SETTINGS[name].stops", name)
        notches = stops.index(float(wanted.split()[0])) - int(control.input_value())
        for _ in range(abs(notches)):
            page.keyboard.press("ArrowRight" if notches > 0 else "ArrowLeft")
        assert control.get_attribute("aria-valuetext") == wanted


def choose(page, title):
    page.get_by_role("button", name=title, exact=True).click()


def bottleneck(page):
    return page.locator(".sim-verdict").get_attribute("data-kind")


def figure(page, name):
    return page.locator(f"[data-figure={name}] b").inner_text()


def simulate(page, read, **settings):
    return page.evaluate(
        f"settings => ({read})(Simulator.simulate({{...Simulator.START, ...settings}}))", settings
    )


def test_the_model_agrees_with_real_runs_that_it_was_not_fitted_to(page):
    measured = json.loads(page.locator("#sim-real").get_attribute("data-measured"))
    agreeing, kinds = [], set()
    for real in measured["runs"]:
        model, *named = page.evaluate(
            """([real, cpuMs]) => {
                const settings = Simulator.fromLab(real.settings);
                const seconds = real.settings["load.duration"];
                const { figures } = Simulator.simulate(settings, { seconds, cpuMs });
                const kindOf = (each) => Simulator.bottleneck(settings, each).kind;
                return [figures, kindOf(real), kindOf(figures)];
            }""",
            [real, measured["cpu_ms"]],
        )
        agrees = (
            model["goodput"] == pytest.approx(real["goodput"], rel=0.15)
            and model["p50_ms"] == pytest.approx(real["p50_ms"], rel=0.25)
            and named[0] == named[1]
        )
        row = page.locator(f"[data-run={real['name']}]")
        print(" ".join(row.inner_text().split()))
        assert row.get_attribute("data-agrees") == json.dumps(agrees)
        assert f"{real['goodput']:.1f}" in row.inner_text()
        # As for a lab, only a machine that was measurably too busy excuses a miss.
        assert agrees or real["disturbance"], (real, model)
        agreeing.append(agrees)
        kinds.add(named[1])
    assert sum(agreeing) >= 10
    assert kinds >= {"none", "loop", "routing", "pool", "pgbouncer", "refused"}


def test_each_preset_shows_its_failure_and_links_to_a_chapter(page):
    presets = page.get_by_role("group", name="Presets").get_by_role("button")
    assert presets.all_inner_texts() == list(PRESETS)
    for title, (kind, error) in PRESETS.items():
        choose(page, title)
        assert page.locator(".sim [aria-pressed=true]").all_inner_texts() == [title]
        assert bottleneck(page) == kind, title
        assert page.locator(".sim-errors b").all_inner_texts() == ([error] if error else []), title
        chapter = page.locator(".sim-verdict a").get_attribute("href")
        assert (BOOK / "play" / chapter).with_suffix(".md").is_file()


def test_each_goal_starts_unmet_and_is_reached_by_keyboard(page):
    goals = page.get_by_role("group", name="Goals").get_by_role("button")
    assert goals.all_inner_texts() == list(ANSWERS)
    progress = page.locator(".sim-progress")
    for title, (tempting, right) in ANSWERS.items():
        page.get_by_role("button", name=title).press("Enter")
        assert progress.get_attribute("data-reached") == "false", title
        assert page.locator("#sim-rate").is_disabled()
        set_by_keyboard(page, tempting)
        assert progress.get_attribute("data-reached") == "false", title
        set_by_keyboard(page, right)
        assert progress.get_attribute("data-reached") == "true", title
        assert page.locator(".sim-lesson").is_visible()
    expect(page.locator("#sim > [role=status]")).to_contain_text("Goal reached.")
    choose(page, "Leave the goal")
    assert page.locator("#sim-rate").is_enabled()
    assert not progress.is_visible()


def test_a_dragged_slider_changes_the_result_and_the_link_restores_it(page, visit):
    assert (bottleneck(page), figure(page, "p99")) == ("pool", "3.00\xa0s")
    slider = page.locator("#sim-pool_size")
    slider.scroll_into_view_if_needed()
    slider.hover()
    page.mouse.down()
    box = slider.bounding_box()
    page.mouse.move(box["x"] + box["width"], box["y"], steps=3)
    assert (bottleneck(page), figure(page, "failed")) == ("none", "0%")
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"\?pool_size=50$"))
    expect(page.locator("#sim > [role=status]")).to_contain_text("No bottleneck.")

    sent_on = visit(page.url, reduced_motion="reduce")
    assert sent_on.locator(".sim-stage").inner_text() == page.locator(".sim-stage").inner_text()


def test_a_bad_link_keeps_what_is_good_and_names_the_rest(visit):
    page = visit(f"{PAGE}?rate=1e9&workers=2.5&in_thread=<b>&goal=toString&query_ms=33&from=mail")
    assert page.get_by_role("alert").inner_text() == (
        "Part of this link was left out: goal must be one of size, unblock, fit, share, shed; "
        "rate must be a whole number from 1 to 1000; workers must be a whole number from 1 to 16; "
        "in_thread must be true or false."
    )
    assert page.locator("#sim-query_ms").get_attribute("aria-valuetext") == "33 ms"
    page.goto(f"{PAGE}?goal=size&rate=1&pool_size=7")
    assert "the goal fixes rate" in page.get_by_role("alert").inner_text()
    assert page.locator("#sim-rate").get_attribute("aria-valuetext") == "100"
    assert page.locator("#sim-pool_size").get_attribute("aria-valuetext") == "7"


def test_the_queues_fill_over_time_and_move_only_if_motion_is_welcome(page):
    time = page.get_by_label("Simulated time")
    waiting = page.locator(".sim-column[data-step=pool] .sim-queue b")
    choose(page, "The default pool")
    assert page.get_by_role("button", name="Play", exact=True).is_visible()
    assert time.get_attribute("aria-valuetext") == "10.0 s"
    assert int(waiting.inner_text()) == pytest.approx((100 - 60) * 10, rel=0.1)
    time.press("Home")
    assert waiting.inner_text() == "0"

    page.emulate_media(reduced_motion="no-preference")
    choose(page, "The default pool")
    expect(waiting).to_have_text(re.compile(r"^[1-9]"))
    expect(time).to_have_attribute("aria-valuetext", re.compile(r"^[1-9]\."))


@pytest.mark.parametrize("dark", [False, True])
def test_on_a_phone_the_picture_stays_in_view_and_the_sliders_stay_put(
    visit, accessibility_findings, dark
):
    page = visit(PAGE, width=390, height=700, dark=dark, has_touch=True, reduced_motion="reduce")
    stage = page.locator(".sim-stage")
    heights = set()
    for title in PRESETS:
        choose(page, title)
        heights.add(stage.bounding_box()["height"])
    assert len(heights) == 1

    page.locator("#sim-pgbouncer").focus()
    for _ in range(12):
        box, focused = stage.bounding_box(), page.locator(":focus").bounding_box()
        assert box["y"] >= 0
        assert box["y"] + box["height"] <= focused["y"] <= 700 - focused["height"] / 2
        page.keyboard.press("Shift+Tab")

    choose(page, "Stop the refusals")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert accessibility_findings(page, "#sim") == []


def test_every_request_is_counted_once_at_any_setting(page):
    runs = page.evaluate(
        """() => {
            const random = Simulator.seededRandom(8);
            return Array.from({ length: 40 }, () => {
                const settings = {};
                for (const [name, { stops = [false, true] }] of Object.entries(Simulator.SETTINGS)) {
                    const choices = [stops[0], stops.at(-1), stops[Math.floor(random() * stops.length)]];
                    settings[name] = choices[Math.floor(random() * 3)];
                }
                const { figures, requests, frames, limits } = Simulator.simulate(settings, { seconds: 3 });
                const most = (step) => Math.max(...frames.flatMap((frame) => frame[step].used));
                return {
                    ...figures,
                    settings,
                    waited: requests.reduce((sum, each) => sum + each.endedAt - each.sentAt, 0),
                    overrun: ["routing", "pool", "database"].filter((step) => most(step) > limits[step]),
                    why: Simulator.bottleneck(settings, figures).why,
                };
            });
        }"""  # noqa: E501
    )
    for run in runs:
        assert run["sent"] == 3 * run["settings"]["rate"] == run["ok"] + sum(run["errors"].values())
        assert sum(run["steps_ms"].values()) == pytest.approx(run["waited"] / run["sent"]), run
        assert min(run["steps_ms"].values()) > -1e-6, run
        assert 0 < run["p50_ms"] <= run["p99_ms"] <= run["settings"]["timeout"] * 1000 + 1e-6, run
        assert run["overrun"] == [], run
        assert not re.search("NaN|Infinity|undefined|∞", run["why"]), run
    assert {cause for run in runs for cause in run["errors"]} == {
        "client_timeout",
        "pool_timeout",
        "http_503",
        "TooManyConnectionsError",
    }


def test_the_picture_and_the_figures_obey_littles_law(page):
    # Shedding keeps the queue steady. The picture counts it, and the figures time it.
    queue, in_use, figures = simulate(
        page,
        """({ frames, figures }) => [
            frames.reduce((sum, { pool }) => sum + pool.waiting, 0) / frames.length,
            frames.reduce((sum, { pool }) => sum + pool.used[0], 0) / frames.length,
            figures,
        ]""",
        rate=100,
        limit_concurrency=30,
    )
    assert queue > 10
    assert queue == pytest.approx(100 * figures["steps_ms"]["pool"] / 1000, rel=0.06)
    assert in_use == pytest.approx(figures["goodput"] * 0.25, rel=0.06)


def test_pools_are_per_worker_uneven_and_lazy(page):
    in_use, connections = simulate(
        page,
        "({ frames }) => [frames.at(-1).connection.used, frames.at(-1).database.used[0]]",
        workers=4,
        pool_size=50,
        query_ms=500,
    )
    assert sum(in_use) == pytest.approx(100 * 0.5, abs=2)
    assert max(in_use) > 1.3 * min(in_use)
    assert sum(in_use) < connections < 96
