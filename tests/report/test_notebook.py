import random
import sys
from collections import Counter

import pytest
from bs4 import BeautifulSoup

from underload.errors import UnderloadError
from underload.record import Request
from underload.report.notebook import Run, output, path, say, settings_table, source, table

MARKUP = '<img src="x"> & $a_$'


def page(shown):
    root = BeautifulSoup(shown._repr_html_(), "html.parser").div
    assert "underload" in root["class"]
    root.style.decompose()
    return root


def texts(shown, selector):
    return [" ".join(each.get_text(" ").split()) for each in page(shown).select(selector)]


@pytest.mark.parametrize("name", ["record", "awkward", "swept"])
def test_every_part_shows_for_every_variant(name, request):
    run = Run(request.getfixturevalue(name))
    names = [variant.name for variant in run.record.variants]
    parts = [run, run.table(), run.steps(*names), run.bars("p99_ms"), run.timeline(*names[-3:])]
    for part in [*parts, run.checks(), *map(run.errors, names), *map(run.settings, names)]:
        assert page(part).get_text().strip()
        assert "nan" not in page(part).get_text().split() + repr(part).split()


def test_the_table_has_the_figures_and_the_peaks(record):
    assert texts(Run(record).table(gauges=["server_connections"]), "tr") == [
        "variant sent ok failed ok/s p50 p99 peak server connections",
        "broken before the broken one 120 90 30 30 1.00 s 1.00 s 97",
        "└ 30 TooManyConnectionsError",
        "fixed after the fixed one 300 300 0 100 100 ms 100 ms 80",
    ]


def test_the_table_splits_routes_unless_one_is_chosen(awkward):
    run = Run(awkward)
    assert "orders 120 90 30" in texts(run.table("broken"), "tr")[3]
    assert "11 10 1" in texts(run.table("broken", route="health"), "tr")[1]
    assert "131 100 31" in texts(run.table("broken", route="all"), "tr")[1]


def test_the_diff_shows_only_what_changed(record):
    diff = Run(record).diff("fixed")
    assert texts(diff, ".ul-setting") == ["app.pool_size 5 → 20"]
    assert [line.get_text() for line in page(diff).select(".ul-old, .ul-new")] == [
        "-     return requests.get(URL, timeout=TIMEOUT).json()\n",
        "+     return (await client.get(URL)).json()\n",
    ]
    assert "app.pool_size: 20 → 5" in repr(Run(record).diff("broken", against="fixed"))


def test_a_brief_diff_keeps_the_line_that_opens_the_block(record):
    assert texts(Run(record).diff("fixed", brief=True), ".ul-head, .ul-file") == []
    record.files["broken.py"] = "def f():\n    with a:\n        b\n\n        c\n    d\n"
    record.files["fixed.py"] = "def f():\n    with a:\n        b\n\n    c\n    d\n"
    lines = repr(Run(record).diff("fixed", brief=True)).splitlines()[-4:]
    assert lines == ["      with a:", "⋮", "-         c", "+     c"]


def test_new_sql_is_shown_whole(record):
    record.files["index.sql"] = "CREATE INDEX ON orders (customer_id);\n"
    record["fixed"].settings["sql"] = "index.sql"
    assert "index.sql\n+ CREATE INDEX ON orders (customer_id);" in repr(Run(record).diff("fixed"))


def test_the_steps_of_all_variants_share_one_scale(record):
    tracks = page(Run(record).steps()).select(".ul-track")
    widths = [sum(float(each["style"].split("width:")[1][:-1]) for each in t) for t in tracks]
    assert widths == pytest.approx([100, 10])


def test_a_timeline_labels_its_limit_and_describes_itself(record):
    chart = Run(record).timeline(show=["server_connections"], limit={"server_connections": 97})
    assert texts(chart, "text").count("limit 97") == 2
    assert [svg["aria-label"] for svg in page(chart).select("svg")] == [
        "broken (before). Server connections: peak 97.",
        "fixed (after). Server connections: peak 80.",
    ]
    assert "currentColor" in chart._repr_html_()
    assert "#000000" not in chart._repr_html_()


def test_a_timeline_of_50_000_requests_is_small_and_keeps_a_spike(record):
    chance = random.Random(1)
    broken = record["broken"]
    broken.requests = [
        Request("orders", at / 5000, chance.expovariate(0.01), chance.choice([None, "x"]), 200)
        for at in range(50_000)
    ]
    broken.gauges["loop_lag_ms"] = [(at / 1000, chance.random()) for at in range(10_000)]
    broken.gauges["loop_lag_ms"][4321] = (4.321, 300)
    chart = Run(record).timeline("broken", show=["latency", "errors", "loop_lag_ms"])
    assert len(chart._repr_html_()) < 20_000
    assert "peak 300 ms" in repr(chart)


def test_only_a_curve_that_bends_gets_a_knee(swept):
    run = Run(swept)
    assert [text for text in texts(run.sweep(), "text") if "knee" in text] == ["knee at 10"]
    straight = run.sweep("fixed", predicted=lambda clients: clients * 10)
    assert "knee" not in straight._repr_html_()
    assert "fixed: 50 at 5, 100 at 10, 200 at 20, 400 at 40" in repr(straight)


def test_outcomes_give_each_cause_its_share_and_its_own_shape(swept):
    for cause, count in (("http_504", 180), ("http_502", 120)):
        swept["broken-40"].requests += [Request("orders", 1, 5, cause, 500)] * count
    swept["broken-5"].requests.append(Request("orders", 1, 5, "http_504", 504))
    swept["fixed-5"].requests, swept["fixed-5"].not_run = [], "needs nginx"
    shown = Run(swept).outcomes(at=[5, 40])
    worst = page(shown).select(".ul-marks")[1]
    assert Counter(i["class"][0] for i in worst) == {"ul-dot": 50, "ul-ring": 30, "ul-cross": 20}
    assert worst["aria-label"] == (
        "broken, 40 clients: 300 of 600 requests served, "
        "180 got 504 Gateway Timeout, 120 got 502 Bad Gateway."
    )
    assert texts(shown, ".ul-column") == ["broken before", "fixed after"]
    assert texts(shown, ".ul-point") == [
        "5 clients 1% failed",
        "40 clients 50% failed",
        "5 clients not run: needs nginx",
        "40 clients all served",
    ]
    assert texts(shown, ".ul-key > span") == ["served", "504 Gateway Timeout", "502 Bad Gateway"]
    with pytest.raises(UnderloadError, match=r"no point at 7\. It has 5, 10, 20, 40"):
        Run(swept).outcomes(at=[7])


def test_the_conditions_carry_every_caution(awkward):
    assert repr(Run(awkward).conditions()).splitlines() == [
        "What-if run with uvicorn.workers=4.",
        "While “fixed” ran, other programs took 60% of the CPU.",
        "local runtime · 2 cores · 9.4 s · generator lag 1.5 ms at p99 · PostgreSQL 17.2",
    ]


def test_bars_take_a_function(record):
    bars = Run(record).bars(lambda variant: variant.peak("server_connections"), label="Connections")
    assert texts(bars, ".ul-label > b") == ["97", "80"]


def test_charts_name_the_extra_that_they_need(record, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(UnderloadError, match=r"fastapi-under-load\[notebook\]"):
        Run(record).timeline()


def test_notes_logs_and_commands(record):
    run = Run(record)
    assert texts(run.note("broken", "states"), "tr") == ["state count", "idle 80", "active 17"]
    assert repr(run.note("broken", "stack_trace")) == record["broken"].notes["stack_trace"].rstrip()
    assert repr(run.note("broken", "stack_trace", short=True)).count("File") == 2
    assert repr(run.log("broken", "app", lines=2)) == "INFO line 18\nERROR line 19"
    assert repr(run.log("broken", "app", "ERROR", 2)) == "ERROR line 1\nERROR line 3"
    assert "has no line with" in repr(run.log("broken", "app", "FATAL"))
    assert repr(run.command("broken", "app")) == "uvicorn broken:app --workers 4"


def test_a_variant_that_did_not_run_says_why(awkward):
    run = Run(awkward)
    for part in (run.note("tracked", "any"), run.log("tracked", "app"), run.timeline("tracked")):
        assert "needs PgBouncer 1.21" in repr(part)


def test_source_keeps_decorators_and_comments_in_an_excerpt(record):
    excerpt = source(record.files["broken.py"], "broken.py", only=["TIMEOUT", "pay"])
    code = page(excerpt).pre.get_text()
    assert code.startswith('# Seconds.\nTIMEOUT = 5\n\n\n@app.get("/pay")\nasync def pay')
    assert code.endswith(".json()")


def test_say_dedents_and_renders_markdown():
    shown = say("""
        It took **12 ms**.

        Then `more`.
    """)
    assert texts(shown, "p strong, p code") == ["12 ms", "more"]
    assert page(shown).strong.get_text() == "12\N{NO-BREAK SPACE}ms"


def test_the_path_marks_one_step():
    assert texts(path("pool"), "[aria-current]") == ["4 Pool you are here"]
    assert texts(path(None), "[aria-current]") == []
    assert "backlog" in texts(path("pool", queues=True), "[role=listitem]")[0]


def test_record_text_stays_text(record, swept):
    broken, fixed = record.variants
    record.title = broken.name = fixed.title = broken.steps_caveat = MARKUP
    record.checks[0].claim = record.checks[0].evidence = record.files["fixed.py"] = MARKUP
    broken.error_text[MARKUP] = broken.notes[MARKUP] = fixed.settings[MARKUP] = MARKUP
    broken.gauges[MARKUP] = [(0, 1)]
    for variant in swept.variants:
        variant.series = MARKUP
    run = Run(record)
    for part in (
        run,
        run.timeline(show=[MARKUP]),
        run.bars("goodput", label=MARKUP),
        Run(swept).sweep(),
        Run(swept).outcomes(),
        say(MARKUP),
        output(MARKUP),
        source(MARKUP, MARKUP),
        table([{MARKUP: MARKUP}]),
        settings_table({MARKUP: MARKUP}),
    ):
        assert page(part).img is None
        assert MARKUP in page(part).get_text()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: run.table("brokn"), "Did you mean 'broken'"),
        (lambda run: run.table(gauges=["server_connection"]), "Did you mean 'server_connections'"),
        (lambda run: run.steps(route="order"), "Did you mean 'orders'"),
        (lambda run: run.timeline(show=["latancy"]), "Did you mean 'latency'"),
        (lambda run: run.timeline(limit={"pool_in_use": 5}), "no panel on this timeline"),
        (lambda run: run.sweep(), "has no sweep"),
        (lambda run: run.bars("p50"), "Did you mean 'p50_ms'"),
        (lambda run: run.bars(len), "needs a label"),
        (lambda run: run.diff("broken"), "based on no other variant"),
        (lambda run: run.note("broken", "state"), "Did you mean 'states'"),
        (lambda run: run.log("broken", "nginx"), "no service named 'nginx'"),
        (lambda run: source("x = 1", "app.py", only=["y"]), "no definition in app.py named 'y'"),
        (lambda run: path("other"), "no step on the path"),
    ],
)
def test_a_mistake_gets_a_sentence(record, call, message):
    with pytest.raises(UnderloadError, match=message):
        call(Run(record))
