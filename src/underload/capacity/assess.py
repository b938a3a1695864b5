"""Everything that there is to say about a budget, as data."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from underload.capacity import advice, formula
from underload.capacity.budget import UNBOUNDED, Assumed, Budget
from underload.capacity.demand import Demand, demands
from underload.capacity.formula import Connections, Limit, Room
from underload.capacity.validate import validate


class Assessment(NamedTuple):
    budget: Budget
    steady: Connections
    peak: Connections
    limits: list[Limit]  # those exceeded, in the order that they are met
    rooms: list[Room]
    common_cap: int | None
    demands: list[Demand]
    warnings: list[str]

    @property
    def fits(self) -> bool:
        return not self.limits

    @property
    def holds(self) -> bool:
        return self.fits and not any(demand.too_small for demand in self.demands)

    def summary(self) -> dict[str, Any]:
        """For JSON, which has no infinity: a count with no ceiling is None."""
        steady, peak, pooler = self.steady, self.peak, self.budget.pgbouncer
        return {
            "verdict": "holds" if self.holds else "fails",
            "fits": self.fits,
            "server": _side(steady.server, peak.server, self.budget.postgres.available),
            "pooler": pooler
            and _side(steady.pooler_clients, peak.pooler_clients, pooler.available),
            "first_limit": _limit(self.limits[0]) if self.limits else None,
            "largest_pools": [
                {
                    "service": r.service.name,
                    "via": r.via,
                    "now": _finite(r.now),
                    "largest": r.largest,
                }
                for r in self.rooms
            ],
            "common_cap": self.common_cap,
            "demand": [_demand(demand) for demand in self.demands],
            "assumed": _assumed(self.budget),
            "warnings": self.warnings,
        }


def assess(values: Mapping[str, Any]) -> Assessment:
    """Judge a budget, given as the dict that its file would parse to."""
    budget = validate(values)
    limits = formula.limits_hit(budget)
    return Assessment(
        budget=budget,
        steady=formula.connections(budget, "steady"),
        peak=formula.connections(budget, "peak"),
        limits=limits,
        rooms=formula.rooms(budget),
        common_cap=formula.common_cap(budget) if limits else None,
        demands=demands(budget),
        warnings=advice.warnings(budget),
    )


def _finite(count: float) -> float | None:
    return None if count == UNBOUNDED else count


def _side(steady: float, peak: float, available: int) -> dict[str, float | None]:
    return {"steady": _finite(steady), "peak": _finite(peak), "available": available}


def _limit(limit: Limit) -> dict[str, object]:
    errors = list(advice.ERRORS[limit.setting])
    return {"setting": limit.setting, "stage": limit.stage, "errors": errors}


def _demand(demand: Demand) -> dict[str, object]:
    service, pool = demand.service, demand.pool
    return {
        "pool": advice.label(service, pool) if service and pool else "pgbouncer",
        "needed": demand.needed,
        "available": _finite(demand.available),
        "too_small": demand.too_small,
    }


def _assumed(budget: Budget) -> list[dict[str, object]]:
    tables: list[tuple[str, Mapping[str, object]]] = [("postgres", budget.postgres._asdict())]
    if budget.pgbouncer:
        tables.append(("pgbouncer", budget.pgbouncer._asdict()))
    tables += [(service.name, service._asdict()) for service in budget.services]
    tables += [(advice.label(service, pool), pool.sizes) for service, pool in budget.pools]
    return [
        {"in": place, "key": key, "value": int(value)}
        for place, table in tables
        for key, value in table.items()
        if isinstance(value, Assumed)
    ]
