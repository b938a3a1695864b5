"""Who holds a pooled connection and who waits for one, over all pools of this process."""

import os
from time import monotonic_ns
from weakref import ref

# Each change is a single list or dict operation: safe from any thread, and from a finaliser,
# where a lock could deadlock. References are weak, so that a leaked connection is still collected.
waiters: list[None] = []
_taken_at: dict[ref[object], int] = {}

os.register_at_fork(after_in_child=_taken_at.clear)


def taken(slot: object) -> None:
    _taken_at[ref(slot, _forget)] = monotonic_ns()


def returned(slot: object) -> None:
    _forget(ref(slot))


def _forget(slot: ref[object]) -> None:
    _taken_at.pop(slot, None)


def gauges() -> dict[str, float]:
    times = list(_taken_at.values())
    return {
        "pool_in_use": len(times),
        "pool_waiting": len(waiters),
        "oldest_checkout_s": (monotonic_ns() - min(times)) / 1e9 if times else 0,
    }
