"""Whether `underload load` and wrk read the same figures from one lab's application."""

import argparse
from statistics import median

import aiohttp

from benchmarks.tools import load, table, wrk
from underload.lab.held import HeldStack

LAB, PATH = "honest-load", "/products/1"
CONNECTIONS = 50
ROUNDS = 19  # many and short, since a machine's speed drifts
SECONDS = 1
# What aiohttp sends, so that the server parses as much for either client.
HEADERS = (
    "x-request-id: 0123abcd-1000",
    "Accept: */*",
    "Accept-Encoding: gzip, deflate",
    f"User-Agent: {aiohttp.http.SERVER_SOFTWARE}",
)


def measure(_: argparse.Namespace) -> str:
    throughputs, p50s = [], []
    with HeldStack(LAB, None, "local", {"probe": False}) as stack:
        url = stack.url + PATH
        wrk(url, CONNECTIONS, 1)  # to warm the application up
        for _round in range(ROUNDS):
            ours = load(url, "--clients", CONNECTIONS, "--duration", SECONDS).json()
            theirs = wrk(url, CONNECTIONS, SECONDS, HEADERS)
            throughputs.append((ours["goodput"], theirs.a_second))
            p50s.append((ours["p50_ms"], theirs.p50_ms))
    return table(
        ["", "Ours", "wrk", "Difference", "Range over the rounds"],
        [_row("Requests a second", throughputs, ",.0f"), _row("p50, ms", p50s, ".1f")],
    )


def _row(title: str, pairs: list[tuple[float, float]], form: str) -> list[str]:
    gaps = [ours / theirs - 1 for ours, theirs in pairs]
    figures = (format(median(each), form) for each in zip(*pairs, strict=True))
    return [title, *figures, f"{median(gaps):+.1%}", f"{min(gaps):+.0%} to {max(gaps):+.0%}"]
