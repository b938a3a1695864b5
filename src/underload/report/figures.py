"""The rows of the before and after table, for the terminal and for the page."""

from collections.abc import Sequence
from typing import NamedTuple

from underload.record import Measurement, Record, Traffic
from underload.report import selection, words

HEADINGS = ("sent", "ok", "failed", "ok/s", "p50", "p99")

LATE = "ok/s leaves out the answers that came after the load had stopped."
# Of a row's right answers: with more than this late, its ok/s would look like a mistake.
MOST_LATE = 0.3


class Row(NamedTuple):
    variant: Measurement
    first: bool  # of the variant's rows
    route: str = ""  # named only where there are several
    cells: tuple[str, ...] = ()  # under HEADINGS
    errors: tuple[tuple[str, int], ...] = ()
    absence: str = ""  # why there are no cells
    late: bool = False  # whether the table needs the LATE footnote


def rows(record: Record, variants: Sequence[Measurement], route: str | None = None) -> list[Row]:
    several = len({name for variant in variants for name in variant.routes}) > 1
    found = []
    for variant in variants:
        parts: list[tuple[str, Traffic]]
        if route is not None:
            parts = [("", selection.traffic(variant, selection.chosen_route(record, route)))]
        else:
            parts = selection.by_route(record, variant) if several else [("", variant)]
        if variant.not_run or not any(traffic.sent for _, traffic in parts):
            found.append(Row(variant, True, absence=absence(variant)))
            continue
        for index, (name, traffic) in enumerate(parts):
            errors = tuple(traffic.errors.most_common())
            found.append(
                Row(variant, index == 0, name, _cells(traffic), errors, late=_late(traffic))
            )
    return found


def absence(variant: Measurement) -> str:
    return f"not run: {variant.not_run}" if variant.not_run else "no requests were sent"


def _late(traffic: Traffic) -> bool:
    start_s, end_s = traffic.window_s
    return traffic.goodput * (end_s - start_s) < (1 - MOST_LATE) * traffic.ok


def _cells(traffic: Traffic) -> tuple[str, ...]:
    return (
        *(f"{amount:,}" for amount in (traffic.sent, traffic.ok, traffic.failed)),
        words.number(traffic.goodput),
        words.duration(traffic.p50_ms),
        words.duration(traffic.p99_ms),
    )
