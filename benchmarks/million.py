"""A load of a million requests and one of a tenth of that, and the commands that read them."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.tools import UNDERLOAD, load, run, static_server, table
from underload.load.flow import LIMITS

CLIENTS = 50
SIZES = (100_000, 1_000_000)
MARGIN = 1.08  # a closed loop runs for a time, so its count can only be aimed at


def measure(_: argparse.Namespace) -> str:
    rows = []
    with static_server() as url, tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "record.json")
        rate = load(url, "--clients", CLIENTS, "--duration", 1).json()["goodput"]
        for size in SIZES:
            seconds = min(round(size * MARGIN / rate, 1), LIMITS["duration"][1])
            loaded = load(url, "--clients", CLIENTS, "--duration", seconds, "--record", file)
            rate, sent = loaded.json()["goodput"], loaded.json()["sent"]
            for command, ran in {
                f"load --duration {seconds:g} --record": loaded,
                "diagnose": run(UNDERLOAD, "diagnose", file),
                "compare": run(UNDERLOAD, "compare", file, file),
            }.items():
                rows.append([f"`{command}`", f"{sent:,}", f"{ran.seconds:.1f}", round(ran.peak_mb)])
    return table(["Command", "Requests", "Seconds", "Peak MB"], rows)
