"""The time from typing a command, or running a notebook's cell, until it has answered."""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from jupyter_client.manager import run_kernel

from benchmarks.tools import UNDERLOAD, run, static_server, table
from underload.errors import UnderloadError

LAB = "blocked-loop"
ROUNDS = 5  # for whatever takes under a second

# Each may use what an earlier one made. A name in capitals is a file or a folder.
COMMANDS = (
    "--help",
    "list",
    "budget docs/budget.toml",
    f"run {LAB} --record RUN",
    "show RUN",
    "load URL --rate 100 --duration 1 --record LOAD",
    "diagnose LOAD",
    "compare LOAD LOAD",
    f"start {LAB} DIR",
    "hint DIR",
    "check DIR",
    "up DIR --seconds 1",
    "drill DRILL --seed 1",
    "progress",
)
ONLY_ONCE = ("start", "hint", "drill")  # a second call would not do the same work
CELLS = (
    "import underload",
    f'run = underload.run("{LAB}")',
    "run.table()",
    "run.steps()",
    "run.timeline()",
    "run.timeline()",
)


def measure(_: argparse.Namespace) -> str:
    usual = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(UNDERLOAD_HOME=folder, UNDERLOAD_RUNTIME="local")
        del os.environ["UNDERLOAD_RECORDS"]  # or the cell would reuse a run
        try:
            timed = [*_commands(Path(folder)), *_cells()]
        finally:
            os.environ.clear()
            os.environ.update(usual)
    return table(["Command or cell", "Seconds"], ([name, f"{s:.2f}"] for name, s in timed))


def _commands(folder: Path) -> Iterator[tuple[str, float]]:
    with static_server() as url:
        for command in COMMANDS:
            words = command.split()
            argv = [url if w == "URL" else folder / w if w.isupper() else w for w in words]
            # An untouched workspace fails its check, and the example budget need not fit.
            statuses = (0, 1) if words[0] in ("check", "budget") else (0,)
            times = [run(UNDERLOAD, *argv, statuses=statuses).seconds]
            while times[0] < 1 and words[0] not in ONLY_ONCE and len(times) < ROUNDS:
                times.append(run(UNDERLOAD, *argv, statuses=statuses).seconds)
            yield f"`underload {command}`", median(times)


def _cells() -> Iterator[tuple[str, float]]:
    with run_kernel(stderr=subprocess.DEVNULL) as kernel:
        for number, cell in enumerate(CELLS):
            began = time.monotonic()
            reply = kernel.execute_interactive(cell, output_hook=lambda _: None)["content"]
            if reply["status"] != "ok":
                raise UnderloadError(f"The cell `{cell}` failed: {reply['evalue']}")
            again = ", again" if cell in CELLS[:number] else ""
            yield f"Cell: `{cell}`{again}", time.monotonic() - began
