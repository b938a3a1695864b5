"""`check` and `up` on real stacks, with what learners really hand in."""

import asyncio
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import underload
from underload.learn import progress
from underload.observe import monitor
from underload.record import Record


def edit(workspace, old, new):
    app = workspace.folder / "app.py"
    assert old in app.read_text()
    app.write_text(app.read_text().replace(old, new))


def test_a_fix_saved_on_windows_in_two_modules_passes(workspace, runtime, cli, tmp_path):
    edit(workspace, "async def read_payment", "def read_payment")
    edit(workspace, 'PROVIDER = os.environ["PAYMENTS_URL"]', "from config import PROVIDER  # ёж")
    folder = workspace.folder
    (folder / "config.py").write_text('import os\nPROVIDER = os.environ["PAYMENTS_URL"]\n')
    for file in [*folder.glob("*.*l"), *folder.glob("*.py"), folder / ".underload/workspace.json"]:
        file.write_text(file.read_text(), "utf-8-sig", newline="\r\n")
    before = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}

    saved = tmp_path / "run.json"
    result = cli("check", folder, "--runtime", runtime, "--json", "--record", saved)
    summary = json.loads(result.stdout)
    assert (result.returncode, summary["verdict"]) in ((0, "holds"), (3, "inconclusive")), summary
    assert Record.read(saved)["yours"].ok == summary["variants"][0]["sent"] > 0
    assert "Verdict" in cli("show", saved).stdout
    assert {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()} == before
    (event,) = [event for each in progress.read().standings for event in each.events]
    assert (event.verdict, event.runtime) == (summary["verdict"], runtime)


SPIN = "while True: pass"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-> Payment:", "-> Payment", r"SyntaxError: .*app\.py, line 24: async def read_payment"),
        ("app = FastAPI(", "app = FastApi(", r"NameError: .*app\.py, line 20: app = FastApi"),
        ("app = FastAPI(", f"{SPIN}\napp = FastAPI(", rf"not ready .*app\.py, line 20: {SPIN}"),
        ("response.raise_for_status()", SPIN, rf"no answer .*app\.py, line 26: {SPIN}"),
    ],
    ids=["syntax", "crash-at-import", "never-starts", "endless-handler"],
)
def test_a_broken_application_gets_its_line_named(workspace, old, new, message):
    edit(workspace, old, new)
    run = underload.check(workspace.folder, runtime="local")
    assert run.verdict == "fails"
    assert re.search(message, run.record.checks[-1].evidence)
    assert "app.py, line" in run._repr_html_()
    assert "Verdict: fails" in repr(run)


def test_a_crash_in_every_worker_is_named(tmp_path):
    underload.start("prepared-statements", tmp_path)
    (tmp_path / "settings.toml").write_text("")
    (check,) = underload.check(tmp_path, runtime="local").record.checks
    assert re.search(r"KeyError: 'POOL_SIZE'.*app\.py, line \d+", check.evidence)


def test_two_checks_at_once_are_both_answered_and_kept(workspace, cli):
    edit(workspace, "-> Payment:", "-> Payment")
    with ThreadPoolExecutor() as pool:
        both = pool.map(lambda _: cli("check", workspace.folder, "--runtime=local"), range(2))
        assert [result.returncode for result in both] == [1, 1]
    assert len(progress.read().next.checks) == 2


def test_up_shows_the_steps_lets_tools_attach_and_stops_by_itself(workspace, runtime):
    command = [sys.executable, "-m", "underload", "up", workspace.folder, "--seconds=3"]
    with subprocess.Popen(
        [*command, "--runtime", runtime], stdout=subprocess.PIPE, text=True
    ) as up:
        ways_in = "".join(up.stdout.readline() for _ in range(4))
        with psycopg.connect(re.search(r"psql (\S+)", ways_in)[1]) as connection:
            assert connection.execute("SELECT count(*) FROM products").fetchone() == (1000,)
        port = int(re.search(r"-p (\d+)", ways_in)[1])
        assert "File" in asyncio.run(monitor.ask(port, "stacktrace"))
        seconds = up.stdout.read().splitlines()
    assert up.returncode == 0
    assert len(seconds) == 3
    assert re.search(r"[1-9]\d* ok \| connection .*, loop \d.*, pool .*, database", seconds[-1])


def test_a_lab_can_be_watched_from_python(capsys):
    underload.watch("blocked-loop", "fixed", seconds=1, runtime="local")
    assert re.search(r"1 s  [1-9]\d* ok", capsys.readouterr().out)
