import io
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from rich.console import Console

from underload.report.terminal import show


def shown(record, **options):
    file = io.StringIO()
    show(record, Console(file=file, width=200, **{"force_terminal": False, **options}))
    return file.getvalue()


def squeezed(text):
    return " ".join(text.split())


def test_it_tells_the_story_in_order(record):
    text = squeezed(shown(record))
    story = [
        "The pool runs dry",
        "TooManyConnectionsError 30 of 120 requests │ sorry, too many clients already",
        '… 2 frames │ File "lab/broken.py", line 10',
        '… 1 frame │ File "socket.py", line 10',
        "app.pool_size 5 → 20",
        "- return requests.get(URL, timeout=TIMEOUT).json() + return (await client.get(URL))",
        "broken (before) 120 90 30 30 1.00 s 1.00 s └ 30 TooManyConnectionsError",
        "fixed (after) 300 300 0 100 100 ms 100 ms",
        "90% of the time is spent waiting for the pool. After it, that falls from 900 ms to 4.0 ms",
        "✓ fixed has no errors 0 of 300",
        "Verdict: holds",
        "local runtime · 2 cores · 9.4 s · generator lag 1.5 ms at p99 PostgreSQL 17.2",
    ]
    places = [text.index(part) for part in story]
    assert places == sorted(places)
    assert "uvicorn.workers" not in text


@pytest.mark.parametrize("name", ["record", "awkward", "swept"])
def test_it_fits_80_columns_and_is_clean_in_a_pipe(name, request):
    record = request.getfixturevalue(name)
    record.variants[0].error_text["Long"] = "\x1b[31m" + "x" * 200 + "\r\n\tand more   "
    text = shown(record)
    assert "\x1b" not in text
    assert "nan" not in text
    assert [line for line in text.split("\n") if len(line) > 80 or line != line.rstrip()] == []


def test_it_says_what_the_record_lacks(awkward):
    text = squeezed(shown(awkward))
    for part in (
        "What-if run with uvicorn.workers=4",
        "other programs took 60% of the CPU",
        "not run: needs PgBouncer 1.21 or later; this is 1.18",
        "scripted no requests were sent",
        "1 of 11 requests could not be followed",
        "On uvloop, short waits",
        "Verdict: inconclusive, 1 of 2 expectations could not be judged",
    ):
        assert part in text


def test_the_focus_route_decides_the_blame(awkward):
    assert "waiting for the event loop" in squeezed(shown(awkward))
    awkward.focus = None
    assert "waiting for the pool" in squeezed(shown(awkward))


def test_no_step_is_blamed_when_none_takes_half(record):
    broken = record["broken"]
    broken.requests = [each._replace(steps_ms=(2, 4, 1, 1, 1, 1)) for each in broken.requests]
    text = squeezed(shown(record))
    assert "10 ms is spread over several steps. After it, 80% of the time is spent at the" in text


def test_it_explains_figures_that_would_mislead(record):
    assert "Quick failures" not in shown(record)
    assert "ok/s leaves out" not in shown(record)
    broken = record["broken"]
    broken.requests = [each._replace(ms=1) if each.cause else each for each in broken.requests]
    broken.window_s = (0, 2)
    assert "Quick failures lower the mean. Right answers took 1.00 s." in shown(record)
    assert "ok/s leaves out" in shown(record)


def test_record_text_is_not_markup(record):
    record.title = record.checks[0].claim = record["broken"].title = "[/bold] :smile:"
    assert shown(record).count("[/bold] :smile:") == 3


def test_a_terminal_gets_colour(record):
    assert "\x1b[38;2;" in shown(
        record, force_terminal=True, color_system="truecolor", no_color=False
    )


def test_an_ascii_pipe_does_not_break_it(record):
    file = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    show(record, Console(file=file, width=80, force_terminal=False))
    assert b"Verdict: holds" in file.buffer.getvalue()


def test_importing_the_reports_does_not_load_matplotlib():
    code = "import sys, underload.report.notebook; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_readme_picture_needs_nothing_from_the_network(record, tmp_path):
    record.save(tmp_path / "run.json")
    script = Path(__file__).parents[2] / "docs" / "picture.py"
    subprocess.run([sys.executable, script, "run.json", "run.svg"], cwd=tmp_path, check=True)
    svg = (tmp_path / "run.svg").read_text("utf-8")
    assert "TooManyConnectionsError" in "".join(ElementTree.fromstring(svg).itertext())
    assert "http" not in svg.replace("http://www.w3.org/2000/svg", "")
