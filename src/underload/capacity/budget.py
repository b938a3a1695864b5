"""A valid budget: who connects, by which way, and to what."""

from typing import NamedTuple

UNBOUNDED = float("inf")
NO_LIMIT = {"pool_size": 0, "max_overflow": -1}  # either lifts a SQLAlchemy pool's ceiling
POOL_MODES = ("session", "transaction", "statement")  # PgBouncer's default is the first


class Assumed(int):
    """A default that stands in for a number that the budget left out."""


class Postgres(NamedTuple):
    max_connections: int
    reserved: int
    headroom: int

    @property
    def available(self) -> int:
        return self.max_connections - self.reserved - self.headroom


class PgBouncer(NamedTuple):
    replicas: int
    pool_mode: str | None
    pairs: int
    databases: int
    default_pool_size: int
    reserve_pool_size: int
    max_db_connections: int  # 0 is no limit
    max_client_conn: int

    @property
    def available(self) -> int:
        return self.replicas * self.max_client_conn

    @property
    def servers_by_pools(self) -> int:
        return self.replicas * self.pairs * (self.default_pool_size + self.reserve_pool_size)

    @property
    def servers_by_databases(self) -> float:
        return self.replicas * self.databases * self.max_db_connections or UNBOUNDED

    @property
    def most_servers(self) -> float:
        return min(self.servers_by_pools, self.servers_by_databases)


class Pool(NamedTuple):
    driver: str
    sizes: dict[str, int]
    via: str
    max_in_use: int | None
    rate: float | None
    hold_ms: float | None

    @property
    def driver_limit(self) -> float:
        if "max_size" in self.sizes:
            return self.sizes["max_size"]
        if not self.sizes or any(self.sizes[key] == size for key, size in NO_LIMIT.items()):
            return UNBOUNDED
        return self.sizes["pool_size"] + self.sizes["max_overflow"]

    @property
    def opened_at_start(self) -> float:
        return min(self.sizes.get("min_size", 0), self.driver_limit)

    @property
    def most_in_use(self) -> float:
        return min(self.driver_limit, self.max_in_use or UNBOUNDED)

    @property
    def ceiling(self) -> float:
        """The most connections that this pool holds in one worker."""
        return max(self.opened_at_start, self.most_in_use)


class Service(NamedTuple):
    name: str
    replicas: int
    max_replicas: int
    surge: int
    workers: int
    via: str  # for its pools that name no way of their own
    pools: tuple[Pool, ...]

    def replicas_at(self, stage: str) -> int:
        if stage == "steady":
            return self.replicas
        return self.max_replicas + (self.surge if stage == "peak" else 0)

    def workers_at(self, stage: str) -> int:
        return self.replicas_at(stage) * self.workers


class Budget(NamedTuple):
    postgres: Postgres
    pgbouncer: PgBouncer | None
    services: tuple[Service, ...]

    @property
    def pools(self) -> list[tuple[Service, Pool]]:
        return [(service, pool) for service in self.services for pool in service.pools]
