"""The connection formula, the limit that it meets first, and the pool sizes that would fit."""

from collections.abc import Callable
from typing import NamedTuple

from underload.capacity.budget import Budget, Pool, Service

# At `replicas`; at `max_replicas`; at `max_replicas` during a deploy.
STAGES = ("steady", "scaled", "peak")

Size = Callable[[Service, Pool], float]


class Connections(NamedTuple):
    direct: float
    pooler_clients: float
    from_pooler: float

    @property
    def server(self) -> float:
        return self.direct + self.from_pooler


class Limit(NamedTuple):
    setting: str  # "max_connections" or "max_client_conn"
    stage: str
    wanted: float
    available: int


class Room(NamedTuple):
    """Connections a worker, over those of a service's pools that go one way."""

    service: Service
    via: str
    pools: list[Pool]
    now: float
    largest: int | None  # with everything else as it is; None if no size fits


def as_set(service: Service, pool: Pool) -> float:
    return pool.ceiling


def held(service: Service, size: float, stage: str) -> float:
    workers = service.workers_at(stage)
    return workers * size if workers else 0  # no workers hold nothing, even with no ceiling


def connections(budget: Budget, stage: str, size: Size = as_set) -> Connections:
    totals: dict[str, float] = {"direct": 0, "pgbouncer": 0}
    for service, pool in budget.pools:
        totals[pool.via] += held(service, size(service, pool), stage)
    clients = totals["pgbouncer"]
    from_pooler = min(clients, budget.pgbouncer.most_servers) if budget.pgbouncer else 0
    return Connections(totals["direct"], clients, from_pooler)


def exceeded(budget: Budget, stage: str, size: Size = as_set) -> list[Limit]:
    wanted = connections(budget, stage, size)
    limits = [Limit("max_connections", stage, wanted.server, budget.postgres.available)]
    if pooler := budget.pgbouncer:
        limits.append(Limit("max_client_conn", stage, wanted.pooler_clients, pooler.available))
    return [limit for limit in limits if limit.wanted > limit.available]


def limits_hit(budget: Budget) -> list[Limit]:
    """Each limit at the earliest stage that exceeds it, in the order that they are met."""
    hit: dict[str, Limit] = {}
    for stage in STAGES:
        in_order = sorted(
            exceeded(budget, stage), key=lambda limit: (_fullness(budget, limit), limit.available)
        )
        for limit in in_order:
            hit.setdefault(limit.setting, limit)
    return list(hit.values())


def _fullness(budget: Budget, limit: Limit) -> float:
    """How full the pools are, if all fill together, when an exceeded limit is reached."""
    wanted = connections(budget, limit.stage)
    if limit.setting == "max_client_conn":
        return limit.available / wanted.pooler_clients
    while_both_grow = limit.available / (wanted.direct + wanted.pooler_clients)
    if not wanted.direct:
        return while_both_grow
    return max(while_both_grow, (limit.available - wanted.from_pooler) / wanted.direct)


def rooms(budget: Budget) -> list[Room]:
    return [
        _room(budget, service, via)
        for service in budget.services
        if service.workers_at("peak")
        for via in dict.fromkeys(pool.via for pool in service.pools)
    ]


def _room(budget: Budget, service: Service, via: str) -> Room:
    pools = [pool for pool in service.pools if pool.via == via]

    def resized(total: int) -> Size:
        def size(its_service: Service, pool: Pool) -> float:
            if its_service is not service or pool.via != via:
                return pool.ceiling
            return total if pool is pools[0] else 0

        return size

    largest = _largest(budget, resized, least=len(pools))
    return Room(service, via, pools, sum(pool.ceiling for pool in pools), largest)


def common_cap(budget: Budget) -> int | None:
    """For a budget that does not fit: the largest size at which every pool could be capped."""
    return _largest(budget, lambda cap: lambda _, pool: min(cap, pool.ceiling), least=1)


def _largest(budget: Budget, sized: Callable[[int], Size], least: int) -> int | None:
    if exceeded(budget, "peak", sized(least)):
        return None
    fits = least
    too_many = (
        1 + budget.postgres.available + (budget.pgbouncer.available if budget.pgbouncer else 0)
    )
    while too_many - fits > 1:
        middle = (fits + too_many) // 2
        if exceeded(budget, "peak", sized(middle)):
            too_many = middle
        else:
            fits = middle
    return fits
