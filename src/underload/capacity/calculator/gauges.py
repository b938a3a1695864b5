"""Bars of the connections wanted, against each limit. Lengths are shares of the whole width."""

from typing import Any

from underload.capacity.assess import Assessment
from underload.capacity.budget import UNBOUNDED, Budget
from underload.capacity.formula import STAGES, connections, held
from underload.capacity.sums import figure

TITLES = {"steady": "Pools full", "scaled": "Scaled out", "peak": "In a deploy"}
PAST_THE_REST = 1.5  # how far a bar with no ceiling runs

Parts = list[tuple[str, str, float]]  # a name, the step whose colour it takes, and a count


def gauges(result: Assessment) -> list[dict[str, Any]]:
    budget = result.budget
    at_server, at_pooler = {}, {}
    for stage in STAGES:
        from_pooler = connections(budget, stage).from_pooler
        at_server[stage] = [
            *_parts(budget, stage, "direct"),
            ("PgBouncer", "database", from_pooler),
        ]
        at_pooler[stage] = _parts(budget, stage, "pgbouncer")
    server = _gauge("Connections to PostgreSQL", at_server, budget.postgres.available)
    if budget.pgbouncer is None:
        return [server]
    return [_gauge("Clients of PgBouncer", at_pooler, budget.pgbouncer.available), server]


def _parts(budget: Budget, stage: str, via: str) -> Parts:
    return [
        (each.name, "pool", held(each, sum(p.ceiling for p in each.pools if p.via == via), stage))
        for each in budget.services
    ]


def _gauge(title: str, stages: dict[str, Parts], available: int) -> dict[str, Any]:
    totals: dict[str, float] = {}
    for stage, parts in stages.items():
        total = sum(count for _, _, count in parts)
        if total not in totals.values():  # a stage that adds nothing gets no bar
            totals[stage] = total
    width = max(1, available, *(total for total in totals.values() if total != UNBOUNDED))
    if UNBOUNDED in totals.values():
        width *= PAST_THE_REST
    return {
        "title": title,
        "available": figure(available),
        "limit": available / width,
        "bars": [
            {
                "title": TITLES[stage],
                "wanted": figure(total),
                "over": total > available,
                "margin": _margin(total, available),
                "length": min(total, width) / width,
                "parts": [
                    {"name": name, "step": step, "length": min(count, width) / width}
                    for name, step, count in stages[stage]
                    if count
                ],
            }
            for stage, total in totals.items()
        ],
    }


def _margin(wanted: float, available: int) -> str:
    if wanted == UNBOUNDED:
        return "no ceiling"
    if wanted > available:
        return f"{figure(wanted - available)} too many"
    return f"{figure(available - wanted)} spare"
