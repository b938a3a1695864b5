"""How long after it was due an open loop starts a request."""

import argparse
from statistics import median

from benchmarks.tools import load, static_server, table

RATE = 2000
ROUNDS = 3
SECONDS = 5


def measure(_: argparse.Namespace) -> str:
    with static_server() as url:
        runs = [load(url, "--rate", RATE, "--duration", SECONDS).json() for _ in range(ROUNDS)]
    lags = [each["generator_lag_ms"] for each in runs]
    return table(
        ["Requests a second", "Late at p99, ms", "Worst round"],
        [[f"{RATE:,}", f"{median(lags):.1f}", f"{max(lags):.1f}"]],
    )
