"""What the probe's lines say of the workers themselves, apart from any one request."""

from collections.abc import Sequence
from itertools import pairwise

from underload.probe.recorder import Line
from underload.record.service import Checkout, PoolUse

Files = Sequence[Sequence[Line]]

LATE_MS = 5


def pool_use(files: Files) -> dict[str, PoolUse]:
    rows: dict[str, list[list[int]]] = {}
    for line in (line for lines in files for line in lines):
        for route, totals in line["routes"].items():
            rows.setdefault(route, []).append(totals)
    found = {}
    for route in sorted(rows):
        acquires, wait, returns, hold, sql = map(sum, zip(*rows[route], strict=True))
        found[route] = PoolUse(
            acquires=acquires,
            wait_ms=_mean_ms(wait, acquires) or 0,
            hold_ms=_mean_ms(hold, returns),
            sql_ms=_mean_ms(sql, returns),
        )
    return found


def oldest_checkout(files: Files) -> Checkout | None:
    seen = (line["oldest"] for lines in files for line in lines if line["oldest"])
    oldest = max(seen, key=lambda checkout: checkout["age_s"], default=None)
    return Checkout(**oldest) if oldest else None


def late_loop_cpu(files: Files) -> float | None:
    """Near 1 if a late loop was computing, and near 0 if it was asleep in a blocking call."""
    cpu_ns = busy_ns = 0
    for earlier, line in (pair for lines in files for pair in pairwise(lines)):
        if line["gauges"]["loop_lag_ms"] >= LATE_MS:
            periods = list(zip(line["busy"][::2], line["busy"][1::2], strict=True))
            if line["busy_since"] is not None:
                periods.append((line["busy_since"], line["at"]))
            busy_ns += sum(max(end - max(start, earlier["at"]), 0) for start, end in periods)
            cpu_ns += line["cpu_ns"] - earlier["cpu_ns"]
    return round(min(cpu_ns / busy_ns, 1), 3) if busy_ns else None


def _mean_ms(total_ns: int, count: int) -> float | None:
    return round(total_ns / count / 1e6, 3) if count else None
