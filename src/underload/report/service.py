"""A service's record as tables of text, for the terminal and for Markdown."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from underload.record import Traffic
from underload.record.service import Load, ServiceRecord
from underload.report import words
from underload.steps import STEP_TITLES

PEAKS = {
    "loop_lag_ms": "Loop lag, ms",
    "in_flight": "Requests in flight",
    "threads_in_use": "Threads in use",
    "threads_waiting": "Waiting for a thread",
    "pool_in_use": "Pool in use",
    "pool_waiting": "Waiting for the pool",
    "pgbouncer_waiting": "Waiting in PgBouncer",
    "server_connections": "Server connections",
    "server_idle_in_transaction": "Idle in transaction",
    "server_waiting_on_lock": "Waiting for a lock",
}


class Table(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def load_in_words(load: Load | None) -> str:
    if load is None:
        return "No load was sent"
    pace = words.count(load.clients, "client") if load.clients else f"{load.rate:g} a second"
    parts = [f"{pace}{' to each URL' if len(load.urls) > 1 else ''} for {load.duration:g} s"]
    parts.append(f"timeout {load.timeout:g} s")
    parts += [f"aborting after {load.abort_after:g} s"] if load.abort_after else []
    parts += [] if load.keepalive else ["no keep-alive"]
    return ", ".join(parts)


def results(traffic: Traffic) -> dict[str, str]:
    return {
        "sent": f"{traffic.sent:,}",
        "ok": f"{traffic.ok:,}",
        "ok/s": words.number(traffic.goodput),
        "p50": words.duration(traffic.p50_ms),
        "p99": words.duration(traffic.p99_ms),
    }


def tables(record: ServiceRecord) -> Iterator[Table]:
    """Only those for which there is something to show."""
    routes = [[name, *results(record.route(name)).values()] for name in record.routes]
    steps = [
        [STEP_TITLES[step], words.duration(ms), words.share(record.share(step))]
        for step, ms in (record.steps_ms or {}).items()
        if record.mean_ms
    ]
    gauges = [
        [title, words.number(record.mean(name)), words.number(record.peak(name))]
        for name, title in PEAKS.items()
        if name in record.gauges and record.peak(name)
    ]
    pools = [
        [route, f"{use.acquires:,}", *map(_duration, (use.wait_ms, use.hold_ms, use.sql_ms))]
        for route, use in record.pool_use.items()
    ]
    for table in (
        Table(["Requests", *results(record)], routes),
        Table(["Not ok", "count"], [[c, f"{n:,}"] for c, n in record.errors.most_common()]),
        Table(["Messages", "count"], [[sign, f"{n:,}"] for sign, n in record.signs.items()]),
        Table(["Where the time went", "mean", "share"], steps),
        Table(["Gauges", "mean", "peak"], gauges),
        Table(["Pool by route", "acquires", "wait", "held", "in SQL"], pools),
    ):
        if table.rows:
            yield table


def text(record: ServiceRecord) -> str:
    parts = [f"{load_in_words(record.load)}.", *map(_aligned, tables(record))]
    if oldest := record.oldest_checkout:
        parts.append(
            f"Oldest checkout: {words.duration(oldest.age_s * 1000)}, by {oldest.route}\n"
            f"  at {oldest.taken_at}"
        )
    if record.disturbance:
        parts.append(f"Do not trust these timings: {record.disturbance}.")
    return words.clean("\n\n".join(parts))


def _duration(ms: float | None) -> str:
    return words.MISSING if ms is None else words.duration(ms)


def _aligned(table: Table) -> str:
    rows = [table.headings, *([f"  {first}", *rest] for first, *rest in table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        row[0].ljust(max(widths[0], 24))
        + "".join(cell.rjust(max(w, 7) + 2) for cell, w in zip(row[1:], widths[1:], strict=True))
        for row in rows
    )
