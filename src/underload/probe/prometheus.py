"""The probe's figures in prometheus-client's default registry. The application serves them."""

from typing import TYPE_CHECKING, Literal

from prometheus_client import Counter, Gauge, Histogram

if TYPE_CHECKING:
    from underload.probe.recorder import Line


def _gauge(name: str, meaning: str, workers: Literal["livesum", "livemax"] = "livesum") -> Gauge:
    return Gauge(f"underload_{name}", meaning, multiprocess_mode=workers)


def _counter(name: str, meaning: str) -> Counter:
    return Counter(f"underload_{name}", meaning, ["route"])


_LAG = Histogram(
    "underload_loop_lag_seconds",
    "The event loop's worst lag in each 100 ms.",
    buckets=(0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 5),
)
_GAUGES = {
    "in_flight": _gauge("in_flight", "Requests inside the application."),
    "threads_in_use": _gauge("threads_in_use", "Threads running def handlers and dependencies."),
    "threads_waiting": _gauge("threads_waiting", "Calls waiting for a thread."),
    "pool_in_use": _gauge("pool_in_use", "Connections checked out."),
    "pool_waiting": _gauge("pool_waiting", "Calls waiting for a connection."),
    "pool_querying": _gauge("pool_querying", "Connections whose holder is running SQL."),
    "pool_nested": _gauge("pool_nested", "Connections whose holder waits for another."),
    "pool_orphaned": _gauge("pool_orphaned", "Idle connections whose request has ended."),
    "oldest_checkout_s": _gauge("oldest_checkout_seconds", "The oldest checkout's age.", "livemax"),
}
# In the order of pools.Totals, each with its divisor.
_COUNTERS = (
    (_counter("pool_acquires", "Requests for a connection."), 1),
    (_counter("pool_wait_seconds", "Time spent waiting for a connection."), 1e9),
    (_counter("pool_returns", "Connections given back."), 1),
    (_counter("pool_hold_seconds", "Time for which those were held."), 1e9),
    (_counter("pool_sql_seconds", "The part of that time spent in SQL."), 1e9),
)


def export(line: "Line") -> None:
    values = line["gauges"] | line["holders"]
    _LAG.observe(values["loop_lag_ms"] / 1000)
    for name, gauge in _GAUGES.items():
        gauge.set(0 if line["last"] else values[name])
    for route, totals in line["routes"].items():
        for (counter, divisor), total in zip(_COUNTERS, totals, strict=True):
            counter.labels(route).inc(max(total, 0) / divisor)
