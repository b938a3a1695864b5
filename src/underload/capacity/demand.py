"""Is a pool big enough? By Little's law, connections in use = rate × hold time."""

from typing import NamedTuple

from underload.capacity.budget import Budget, Pool, Service


class Demand(NamedTuple):
    service: Service | None  # None, with the pool, for PgBouncer's server connections
    pool: Pool | None
    needed: float  # in use on average
    available: float

    @property
    def too_small(self) -> bool:
        """Equal is too small: a pool that is always busy never works off a burst."""
        return self.needed >= self.available


def demands(budget: Budget) -> list[Demand]:
    """Judged at `max_replicas`, since autoscaling is there to meet the rate, and surge is not."""
    found = []
    for service, pool in budget.pools:
        if pool.rate and pool.hold_ms and (workers := service.workers_at("scaled")):
            needed = pool.rate * pool.hold_ms / 1000
            found.append(Demand(service, pool, needed, workers * pool.most_in_use))
    pooled = sum(each.needed for each in found if each.pool and each.pool.via == "pgbouncer")
    if pooled and budget.pgbouncer:
        found.append(Demand(None, None, pooled, budget.pgbouncer.most_servers))
    return found


def smallest_pool(needed: float, workers: int) -> int:
    return int(needed // workers) + 1
