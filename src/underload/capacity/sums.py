"""A budget's arithmetic as a ledger: how each line is worked out, at steady and at the peak."""

from collections.abc import Iterator
from typing import NamedTuple

from underload.capacity.assess import Assessment
from underload.capacity.budget import NO_LIMIT, UNBOUNDED, Assumed, PgBouncer, Pool, Service
from underload.capacity.formula import held


class Line(NamedTuple):
    working: str
    steady: float
    peak: float


def figure(count: float) -> str:
    return "unbounded" if count == UNBOUNDED else f"{count:,}"


def sums(result: Assessment) -> Iterator[tuple[str, list[Line]]]:
    """Headed groups of lines. An assumed number is marked with a star."""
    steady, peak = result.steady, result.peak
    postgres, pooler = result.budget.postgres, result.budget.pgbouncer
    for service in result.budget.services:
        yield service.name, list(_service(service))
    server = []
    if pooler:
        limit = f"{_replicas(pooler)}max_client_conn {_marked(pooler.max_client_conn)}"
        clients = [
            Line("wanted", steady.pooler_clients, peak.pooler_clients),
            Line(f"available: {limit}", pooler.available, pooler.available),
        ]
        yield "PgBouncer's clients", clients
        yield "PgBouncer's ceiling on server connections", list(_servers(pooler))
        server = [
            Line("direct", steady.direct, peak.direct),
            Line(
                "from PgBouncer: its clients, up to its ceiling",
                steady.from_pooler,
                peak.from_pooler,
            ),
        ]
    limit = f"{_marked(postgres.max_connections)} − {_marked(postgres.reserved)} reserved"
    if postgres.headroom:
        limit += f" − {postgres.headroom:,} headroom"
    server += [
        Line("wanted", steady.server, peak.server),
        Line(f"available: {limit}", postgres.available, postgres.available),
    ]
    yield "PostgreSQL's connections", server


def footnote(lines: list[Line]) -> str:
    is_starred = any("*" in line.working for line in lines)
    return "* assumed: not given, so this is the default" if is_starred else ""


def _marked(count: int) -> str:
    return f"{count:,}{'*' if isinstance(count, Assumed) else ''}"


def _service(service: Service) -> Iterator[Line]:
    replicas = f"replicas: {_marked(service.replicas)}"
    if service.max_replicas > service.replicas:
        replicas += f", scaling to {service.max_replicas:,}"
    if service.surge:
        replicas += f", and {service.surge:,} more in a deploy"
    yield Line(replicas, service.replicas, service.replicas_at("peak"))
    workers = f"workers: × {_marked(service.workers)}"
    yield Line(workers, service.workers_at("steady"), service.workers_at("peak"))
    for pool in service.pools:
        way = " via PgBouncer" if pool.via == "pgbouncer" else ""
        yield Line(
            f"{pool.driver}{way}: × {_ceiling(pool)}",
            held(service, pool.ceiling, "steady"),
            held(service, pool.ceiling, "peak"),
        )


def _ceiling(pool: Pool) -> str:
    named = {key: f"{key} {_marked(size)}" for key, size in pool.sizes.items()}
    if pool.ceiling < pool.driver_limit:
        is_in_use = pool.ceiling == pool.max_in_use
        return f"max_in_use {pool.max_in_use:,}" if is_in_use else named["min_size"]
    if pool.ceiling == UNBOUNDED:
        causes = [named[key] for key, size in pool.sizes.items() if size == NO_LIMIT[key]]
        return f"any number ({causes[0]})" if causes else "any number"
    if "max_size" in named:
        return named["max_size"]
    return f"({_marked(pool.sizes['pool_size'])} + {_marked(pool.sizes['max_overflow'])} overflow)"


def _replicas(pooler: PgBouncer) -> str:
    return f"{pooler.replicas:,} replicas × " if pooler.replicas > 1 else ""


def _servers(pooler: PgBouncer) -> Iterator[Line]:
    pairs = f"{_marked(pooler.pairs)} pair{'s' if pooler.pairs > 1 else ''}"
    pool = f"{_marked(pooler.default_pool_size)} + {_marked(pooler.reserve_pool_size)} reserve"
    by_pools, by_databases = pooler.servers_by_pools, pooler.servers_by_databases
    yield Line(f"{_replicas(pooler)}{pairs} × ({pool})", by_pools, by_pools)
    if pooler.max_db_connections:
        databases = f"{pooler.databases:,} databases × " if pooler.databases > 1 else ""
        cap = f"{_replicas(pooler)}{databases}max_db_connections {pooler.max_db_connections:,}"
        yield Line(f"or, if less, {cap}", by_databases, by_databases)
