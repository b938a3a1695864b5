"""What the totals do not say: the error to expect, and traps in a budget that may well fit."""

from collections.abc import Iterator

from underload.capacity.budget import UNBOUNDED, Budget, Pool, Service
from underload.capacity.formula import connections

ERRORS = {
    "max_connections": ("remaining connection slots are reserved", "too many clients already"),
    "max_client_conn": ("no more connections allowed (max_client_conn)",),
}


def label(service: Service, pool: Pool) -> str:
    if len(service.pools) == 1:
        return service.name
    number = next(n for n, each in enumerate(service.pools, 1) if each is pool)
    return f"{service.name}, pool {number}"


def warnings(budget: Budget) -> list[str]:
    return [*_about_pools(budget), *_about_pgbouncer(budget)]


def _about_pools(budget: Budget) -> Iterator[str]:
    for service, pool in budget.pools:
        if pool.ceiling == UNBOUNDED:
            yield (
                f"{label(service, pool)}: the pool has no ceiling, so a rush can open any number"
                " of connections. Give it one, or set max_in_use if something else bounds it."
            )
        if pool.sizes.get("min_size", 0) > pool.driver_limit:
            yield (
                f"{label(service, pool)}: {pool.driver} refuses a max_size below min_size, which"
                f" is {pool.sizes['min_size']} by default. Check that your code sets both."
            )
    # An idle client of PgBouncer needs no server connection, so each side counts only its own.
    opened = connections(budget, "steady", lambda _, pool: pool.opened_at_start)
    if opened.direct > budget.postgres.available or (
        budget.pgbouncer and opened.pooler_clients > budget.pgbouncer.available
    ):
        yield (
            "The pools open min_size connections as they start, and those alone do not fit."
            " Expect refusals at start-up, before any traffic."
        )


def _about_pgbouncer(budget: Budget) -> Iterator[str]:
    pooler = budget.pgbouncer
    if pooler is None:
        return
    if all(pool.via == "direct" for _, pool in budget.pools):
        yield 'Nothing connects through PgBouncer. Set via = "pgbouncer" on the services that do.'
        return
    # A client that disconnects after each request gives its server back in session mode too.
    kept = connections(budget, "peak", lambda _, pool: pool.ceiling if pool.sizes else 0)
    if kept.pooler_clients > pooler.most_servers and pooler.pool_mode in (None, "session"):
        mode = "session" if pooler.pool_mode else "not given, and PgBouncer's default is session"
        yield (
            f"pool_mode is {mode}. In that mode even an idle client keeps its server connection,"
            f" so clients beyond the first {pooler.most_servers:,} can wait until"
            ' query_wait_timeout. Sharing needs pool_mode = "transaction".'
        )
    if pooler.replicas > 1:
        yield (
            f"The total assumes that clients spread evenly over {pooler.replicas:,} PgBouncers."
            f" Each refuses its own beyond {pooler.max_client_conn:,}."
        )
