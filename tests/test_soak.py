"""The soak's sums, from saved results, and its hogs. No lab runs here."""

import json
import subprocess
import sys

import psutil
import pytest

from underload.lab import catalog
from underload.paths import LABS
from underload.stack.keeper import wait_until_gone

LAB = "backlog"


def saved(condition, outcomes, **changes):
    common = {"lab": LAB, "runtime": "local", "fingerprint": catalog.fingerprint(LAB)}
    return [
        common
        | {"condition": condition, "number": number, "outcome": outcome, "seconds": 20}
        | {"evidence": [] if outcome == "holds" else ["A claim: 3 (at most 2)"], "record": None}
        | changes
        for number, outcome in enumerate(outcomes, 1)
    ]


def soak(folder, results, *arguments):
    (folder / "results.jsonl").write_text("\n".join(map(json.dumps, results)) + '\n{"lab": "to')
    command = [sys.executable, "-m", "benchmarks.soak", "--runtime=local", f"--folder={folder}"]
    return subprocess.run([*command, *arguments], cwd=LABS.parent, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("quiet", "loaded", "status", "ending"),
    [
        ("holds", ["holds", "inconclusive"], 0, "passes."),
        ("inconclusive", ["holds", "holds"], 1, "1 of 1 quiet runs did not hold."),
        ("holds", ["fails", "holds"], 1, "1 of 10 loaded runs failed or gave no verdict."),
        ("holds", ["inconclusive"] * 2, 1, "8 of 10 loaded runs held, which is under 90%."),
    ],
)
def test_it_judges_the_saved_results_of_this_code(tmp_path, quiet, loaded, status, ending):
    results = saved("quiet", [quiet]) + saved("loaded", ["holds"] * 8 + loaded)
    results += saved("quiet", ["fails"], fingerprint="older")
    results += saved("quiet", ["fails"], runtime="docker")
    done = soak(tmp_path, results, LAB, "--quiet=1", "--loaded=10")
    assert (done.returncode, done.stderr) == (status, "")
    assert done.stdout.strip().endswith(ending)
    assert f"| {8 + loaded.count('holds')} of 10 | 20.0 |" in done.stdout
    assert "- A claim: 3 (at most 2)" in done.stdout


def test_an_unknown_lab_is_refused(tmp_path):
    done = soak(tmp_path, [], "backlogg")
    assert done.returncode == 2
    assert "backlogg" in done.stderr


def test_the_hogs_end_when_the_soak_is_killed():
    code = "from benchmarks.soak import hogs\nwith hogs(2): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=LABS.parent, **pipes) as parent:
        parent.stdout.readline()
        hogs = psutil.Process(parent.pid).children()
        parent.kill()
    assert len(hogs) == 2
    wait_until_gone(hogs, seconds=30)
    assert not [hog for hog in hogs if is_alive(hog)]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
