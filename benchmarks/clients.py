"""Requests for each second of a client's own CPU time, against a static reply."""

import argparse
import sys
from statistics import median

from benchmarks.tools import run, static_server, table, wrk
from underload.load.sockets import allow_many_sockets

CONNECTIONS = (50, 500)
ROUNDS = 5
WARM_UP_S = 0.4  # so that neither start-up nor connecting counts
SECONDS = 1


def measure(_: argparse.Namespace) -> str:
    allow_many_sockets()
    with static_server() as url:
        rows = [_row(url, connections) for connections in CONNECTIONS]
    return table(["Connections", "Ours", "Locust", "wrk", "Ours ÷ Locust", "Worst round"], rows)


def _row(url: str, connections: int) -> list[object]:
    rounds = []
    for _ in range(ROUNDS):  # in turns, since a machine's speed drifts
        ours, locust = (
            float(run(sys.executable, "-m", module, url, connections, WARM_UP_S, SECONDS).output)
            for module in ("benchmarks.client_ours", "benchmarks.client_locust")
        )
        reading = wrk(f"{url}/health", connections, SECONDS)
        rounds.append((ours, locust, reading.requests / reading.cpu_s))
    ratios = [ours / locust for ours, locust, _ in rounds]
    rates = (f"{round(median(each), -2):,.0f}" for each in zip(*rounds, strict=True))
    return [connections, *rates, f"{median(ratios):.2f}", f"{min(ratios):.2f}"]
