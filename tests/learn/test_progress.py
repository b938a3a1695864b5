import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from bs4 import BeautifulSoup

import underload
from underload.learn import progress, progress_report
from underload.record import Check

FORMAT_1 = Path(__file__).parents[1] / "formats" / "progress-1"

KILLED_IN_MID_WRITE = """
import os, signal, sys, underload

def die(descriptor):
    os.ftruncate(descriptor, 20)
    os.kill(os.getpid(), signal.SIGKILL)

os.fsync = die
underload.hint(sys.argv[1])
"""


def standing(name):
    return next(each for each in progress.read().standings if each.name == name)


def test_with_no_history_the_core_path_comes_first(cli, progress_home):
    summary = json.loads(cli("progress", "--json").stdout)
    assert {each["state"] for each in summary["exercises"]} == {"to do"}
    assert summary["next"] == next(each["name"] for each in summary["exercises"] if each["core"])
    assert not progress_home.exists()


def test_a_pass_stays_and_later_hints_do_not_count(workspace):
    underload.hint(workspace.folder)
    assert "Next: underload check '" in repr(underload.progress())
    for verdict in ("fails", "holds", "fails"):
        progress.note(workspace, print, kind="check", verdict=verdict)
    underload.hint(workspace.folder)
    done = standing("blocked-loop")
    assert (done.state, done.effort) == ("done", "2 checks, 1 hint")


def test_a_kill_in_mid_write_loses_only_that_event(workspace):
    progress.note(workspace, print, kind="check", verdict="holds")
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_MID_WRITE, workspace.folder])
    assert killed.returncode == -signal.SIGKILL
    underload.hint(workspace.folder)
    assert [event.kind for event in standing("blocked-loop").events] == ["check", "hint"]
    assert not progress.read().unreadable


def test_a_home_that_cannot_be_written_costs_only_the_progress(workspace, progress_home, cli):
    progress_home.touch()
    result = cli("hint", workspace.folder)
    assert (result.returncode, "Hint 1" in result.stdout) == (0, True)
    assert "Progress was not saved" in result.stderr


def test_the_report_stands_alone_and_keeps_text_as_text(workspace, tmp_path, cli):
    hostile = "<script>alert(1)</script>"
    checks = [Check(claim="Quick", outcome="holds", evidence=hostile)]
    progress.note(workspace, print, kind="check", verdict="holds", checks=checks, diff=hostile)
    file = tmp_path / "отчёт.html"
    assert [cli("progress", "--html", file).returncode for _ in range(2)] == [0, 0]
    html = file.read_text("utf-8")
    page = BeautifulSoup(html, "html.parser")
    assert not page.select("script, link, [src], [href]")
    assert page.get_text().count(hostile) == 2
    assert workspace.folder.name not in html


def test_format_1_is_read_beside_files_that_are_not(progress_home):
    folder = shutil.copytree(FORMAT_1, progress_home / "progress")
    (folder / "torn.json").write_text('{"format": 1, "ki')
    (folder / "newer.json").write_text('{"format": 2}')
    done = standing("too-many-connections")
    assert (done.state, done.effort) == ("done", "1 check, 1 hint")
    assert "+app.pool_size = 13" in progress_report.page(progress.read())
    assert progress_report.text(progress.read()).count("Left out") == 2
