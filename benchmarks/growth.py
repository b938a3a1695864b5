"""Time and memory where the probe follows each request, at a usual size and at ten times that."""

import argparse
import tempfile

from benchmarks import probe
from benchmarks.tools import UNDERLOAD, Ran, load, run, table

LAB = "servers"  # it sends the most
REQUESTS = (5_000, 50_000)
DURATIONS_S = (2, 20)


def measure(_: argparse.Namespace) -> str:
    rows = []
    for requests in REQUESTS:
        flags = ("--runtime", "local", "--set", f"load.requests={requests}", "--json")
        ran = run(UNDERLOAD, "run", LAB, *flags, statuses=(0, 1, 3))  # a what-if may not hold
        sent = sum(variant["sent"] for variant in ran.json()["variants"])
        rows.append(_row(f"run {LAB} --set load.requests={requests}", sent, ran))
    with tempfile.TemporaryDirectory() as journal, probe.serve("probe", "", journal) as url:
        load(f"{url}/trivial", "--clients", 1, "--duration", 0.5)  # until it has started
        for seconds in DURATIONS_S:
            flags = ("--clients", "50", "--duration", str(seconds), "--probe", journal)
            ran = load(f"{url}/trivial", *flags)
            rows.append(_row(f"load --duration {seconds} --probe", ran.json()["sent"], ran))
    return table(["Command", "Requests", "Seconds", "Peak MB"], rows)


def _row(command: str, sent: int, ran: Ran) -> list[object]:
    return [f"`{command}`", f"{sent:,}", f"{ran.seconds:.1f}", round(ran.peak_mb)]
