"""What each driver's pool does when it is told nothing."""

from typing import NamedTuple


class Driver(NamedTuple):
    sizes: dict[str, int | None]  # its own names and defaults; None means "the same as min_size"
    wait_seconds: int | None = None  # for a free connection; None is for ever
    timeout_error: str | None = None


DRIVERS = {
    "sqlalchemy": Driver({"pool_size": 5, "max_overflow": 10}, 30, "QueuePool limit of size"),
    "asyncpg": Driver({"min_size": 10, "max_size": 10}),
    "databases": Driver({"min_size": 10, "max_size": 10}),
    "psycopg_pool": Driver({"min_size": 4, "max_size": None}, 30, "couldn't get a connection"),
    "unpooled": Driver({}),
}
