"""Who holds a pooled connection and who waits for one, over all pools of this process."""

import os
from collections import deque
from time import monotonic_ns
from typing import NamedTuple, TypedDict
from weakref import ref

from underload.probe import origin
from underload.probe.trace import Trace

# What one route did with the pools: requests for a connection, their wait, connections given
# back, how long those were held, and how much of that was SQL. Times are in nanoseconds.
Totals = tuple[int, int, int, int, int]


class Oldest(TypedDict):
    age_s: float
    route: str
    taken_at: str
    request_ended: bool


class _Checkout(NamedTuple):
    at: int
    trace: Trace
    route: str
    sql_ns: int  # the request's time in SQL until then
    place: origin.Place | None


# Each change is a single list or dict operation: safe from any thread, and from a finaliser,
# where a lock could deadlock. References are weak, so that a leaked connection is still collected.
_waiters: list[None] = []
_checkouts: dict[ref[object], _Checkout] = {}
_events: deque[tuple[str, Totals]] = deque(maxlen=20_000)  # bounded even if nothing reads it

os.register_at_fork(after_in_child=_checkouts.clear)
os.register_at_fork(after_in_child=_events.clear)


def begin_wait(trace: Trace) -> int:
    _waiters.append(None)
    trace.acquiring += 1
    return monotonic_ns()


def end_wait(trace: Trace, since: int, slot: object | None) -> None:
    """`slot` stands for the connection, and is None if the wait ended without one."""
    now = monotonic_ns()
    _waiters.pop()
    trace.acquiring -= 1
    route = trace.route()
    _events.append((route, (1, now - since, 0, 0, 0)))
    if slot is not None:
        checkout = _Checkout(now, trace, route, trace.sql_ns(now), origin.caller())
        _checkouts[ref(slot, _forget)] = checkout


def returned(slot: object) -> None:
    _forget(ref(slot))


def _forget(slot: ref[object]) -> None:
    if checkout := _checkouts.pop(slot, None):
        now = monotonic_ns()
        sql_ns = checkout.trace.sql_ns(now) - checkout.sql_ns
        _events.append((checkout.route, (0, 0, 1, now - checkout.at, sql_ns)))


def gauges() -> dict[str, float]:
    times = [checkout.at for checkout in _checkouts.copy().values()]
    return {
        "pool_in_use": len(times),
        "pool_waiting": len(_waiters),
        "oldest_checkout_s": (monotonic_ns() - min(times)) / 1e9 if times else 0,
    }


def holders() -> dict[str, float]:
    """What the requests that hold the connections are doing."""
    traces = [checkout.trace for checkout in _checkouts.copy().values()]
    idle = [trace for trace in traces if not trace.querying]
    return {
        "pool_querying": len(traces) - len(idle),
        "pool_nested": sum(trace.acquiring > 0 for trace in idle if trace.scope),
        "pool_orphaned": sum(trace.ended for trace in idle),
    }


def oldest() -> Oldest | None:
    checkout = min(_checkouts.copy().values(), key=lambda each: each.at, default=None)
    if checkout is None:
        return None
    return Oldest(
        age_s=(monotonic_ns() - checkout.at) / 1e9,
        route=checkout.route,
        taken_at=origin.describe(checkout.place),
        request_ended=checkout.trace.ended,
    )


def take_totals() -> dict[str, list[int]]:
    """Each route's Totals since the last call."""
    by_route: dict[str, list[Totals]] = {}
    for _ in range(len(_events)):
        try:
            route, totals = _events.popleft()
        except IndexError:  # another loop's recorder was quicker
            break
        by_route.setdefault(route, []).append(totals)
    return {route: list(map(sum, zip(*rows, strict=True))) for route, rows in by_route.items()}
