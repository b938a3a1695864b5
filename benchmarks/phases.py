"""Where one local run's time goes. This does the conductor's work itself, with a stopwatch."""

import argparse
import secrets
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvloop

from benchmarks.tools import run, table
from underload.lab import catalog
from underload.lab.catalog import Entry
from underload.lab.conductor import script_of
from underload.lab.measure import measure as measure_variant
from underload.lab.plan import Planned, plan
from underload.lab.scene import Scene
from underload.load.sockets import allow_many_sockets
from underload.paths import LABS
from underload.stack.keeper import Keeper
from underload.stack.site import Site, reserve_ports
from underload.stack.stack import Stack

MEDIAN_LAB = "connection-leak"
PHASES = {
    "import": "Importing the engine",
    "first": "The first start: cluster, seed and application",
    "later": "Each later start: a stop, a new database and new processes",
    "load": "Sending the load",
    "wait": "The last answers, and the script's looks and waits",
    "read": "Any warm-up, reading the instruments, and joining",
    "stop": "The last stop",
}


def measure(options: argparse.Namespace) -> str:
    entry = catalog.find(options.lab or MEDIAN_LAB)
    seconds: dict[str, float] = defaultdict(float)
    seconds["import"] = run(sys.executable, "-c", "import underload.lab.conductor").seconds
    allow_many_sockets()
    with tempfile.TemporaryDirectory() as name, reserve_ports() as ports:
        Path(name).chmod(0o711)
        site = Site(Path(name), ports, secrets.token_hex(12), code=(entry.folder, LABS))
        seed = [LABS / "shop" / "schema.sql"]
        seed += [entry.folder / entry.lab.seed] if entry.lab.seed else []
        stack = Stack(site, lambda _: Keeper(), seed)
        try:
            for number, planned in enumerate(plan(entry, {})):
                with _timed(seconds, "later" if number else "first"):
                    stack.start(planned.settings)
                _time_variant(seconds, entry, planned, stack)
        finally:
            with _timed(seconds, "stop"):
                stack.stop()
    rows = [[title, f"{seconds[phase]:.1f}"] for phase, title in PHASES.items()]
    rows.append(["**Total**", f"{sum(seconds.values()):.1f}"])
    return table([f"{entry.name}, {len(entry.lab.variants)} variants", "Seconds"], rows)


def _time_variant(seconds: dict[str, float], entry: Entry, planned: Planned, stack: Stack) -> None:
    script, spent = script_of(entry, planned), defaultdict(float)

    async def timed_script(scene: Scene) -> None:
        with _timed(spent, "script"):
            await script(scene)

    with _timed(spent, "all"):
        start, end = uvloop.run(measure_variant(Scene(entry.lab, stack), timed_script))["window_s"]
    sending = min(end - start, spent["script"])
    seconds["load"] += sending
    seconds["wait"] += spent["script"] - sending
    seconds["read"] += spent["all"] - spent["script"]


@contextmanager
def _timed(seconds: dict[str, float], phase: str) -> Iterator[None]:
    began = time.monotonic()
    yield
    seconds[phase] += time.monotonic() - began
