"""The budget's format: from a plain dict to a `Budget`, or to an error that names its place."""

from collections.abc import Mapping
from typing import Any

from underload.capacity.budget import POOL_MODES, Budget, PgBouncer, Pool, Postgres, Service
from underload.capacity.drivers import DRIVERS
from underload.capacity.fields import Fields

FORMAT = 1
WAYS = ("direct", "pgbouncer")
LONGEST_NAME = 63

TOP_KEYS = ("format", "postgres", "pgbouncer", "service")
SERVICE_KEYS = ("name", "replicas", "max_replicas", "surge", "workers", "via", "pools")
POOL_KEYS = ("driver", "via", "max_in_use", "rate", "hold_ms")
LEAST_SIZES = {"pool_size": 0, "max_overflow": -1, "min_size": 0, "max_size": 1}
HOMES = {
    "at the top of the file, above every table": ("format",),
    "in [postgres]": Postgres._fields,
    "in [pgbouncer]": PgBouncer._fields,
    "in a [[service]]": SERVICE_KEYS,
    "in one of a service's pools": (*POOL_KEYS, *LEAST_SIZES),
}


def validate(values: Mapping[str, Any]) -> Budget:
    top = Fields(values, "top level")
    # First, because a later format may have keys that this one would call misspelt.
    if (version := top.count("format", FORMAT, least=1)) != FORMAT:
        raise top.error("format", f"is {version}, but this underload reads {FORMAT}. Upgrade it.")
    top.allow(TOP_KEYS, HOMES)
    postgres = _postgres(top.table("postgres"))
    pgbouncer = _pgbouncer(top.table("pgbouncer")) if "pgbouncer" in values else None
    services: list[Service] = []
    for number, table in enumerate(top.tables("service", "each headed [[service]]"), 1):
        fields = Fields(table, f"[[service]] {number}")
        name = _name(fields, default=f"service {number}")
        if any(name == earlier.name for earlier in services):
            raise fields.error("name", f"{name!r} is taken by an earlier service.")
        if "name" in table:
            fields.place += f" ({name})"
        services.append(_service(fields, name, pgbouncer))
    return Budget(postgres, pgbouncer, tuple(services))


def _postgres(fields: Fields) -> Postgres:
    fields.allow(Postgres._fields, HOMES)
    postgres = Postgres(
        max_connections=fields.count("max_connections", 100, least=1),
        reserved=fields.count("reserved", 3),
        headroom=fields.count("headroom", 0),
    )
    if postgres.available < 0:
        raise fields.error(
            "max_connections",
            f"is {postgres.max_connections}, which is less than reserved {postgres.reserved}"
            f" + headroom {postgres.headroom}.",
        )
    return postgres


def _pgbouncer(fields: Fields) -> PgBouncer:
    fields.allow(PgBouncer._fields, HOMES)
    databases = fields.count("databases", 1, least=1)
    pairs = fields.count("pairs", databases, least=1)
    if pairs < databases:
        raise fields.must_be("pairs", f"at least databases, which is {databases}")
    return PgBouncer(
        replicas=fields.count("replicas", 1, least=1),
        pool_mode=fields.choice("pool_mode", POOL_MODES) if "pool_mode" in fields.values else None,
        pairs=pairs,
        databases=databases,
        default_pool_size=fields.count("default_pool_size", 20, least=1),
        reserve_pool_size=fields.count("reserve_pool_size", 0),
        max_db_connections=fields.count("max_db_connections", 0),
        max_client_conn=fields.count("max_client_conn", 100, least=1),
    )


def _name(fields: Fields, default: str) -> str:
    name = fields.values.get("name", default)
    if (
        not isinstance(name, str)
        or not 0 < len(name.strip()) <= LONGEST_NAME
        or any(c < " " or "\x7f" <= c <= "\x9f" for c in name)  # a terminal would obey these
    ):
        raise fields.must_be("name", f"one line of text, 1 to {LONGEST_NAME} characters long")
    return name.strip()


def _service(fields: Fields, name: str, pgbouncer: PgBouncer | None) -> Service:
    fields.allow(SERVICE_KEYS, HOMES)
    replicas = fields.count("replicas", 1)
    max_replicas = fields.count("max_replicas", replicas)
    if max_replicas < replicas:
        raise fields.must_be("max_replicas", f"at least replicas, which is {replicas}")
    via = _via(fields, "direct", pgbouncer)
    tables = fields.tables("pools", 'as in [{ driver = "sqlalchemy" }]')
    return Service(
        name=name,
        replicas=replicas,
        max_replicas=max_replicas,
        surge=_surge(fields, max_replicas),
        workers=fields.count("workers", 1, least=1),
        via=via,
        pools=tuple(
            _pool(Fields(table, f"{fields.place}, pool {number}"), via, pgbouncer)
            for number, table in enumerate(tables, 1)
        ),
    )


def _via(fields: Fields, default: str, pgbouncer: PgBouncer | None) -> str:
    via = fields.choice("via", WAYS, default)
    if via == "pgbouncer" and pgbouncer is None:
        raise fields.error("via", 'is "pgbouncer", but there is no [pgbouncer] table.')
    return via


def _surge(fields: Fields, max_replicas: int) -> int:
    surge = fields.values.get("surge")
    if not isinstance(surge, str | float):
        return fields.count("surge", 0)
    digits, sign, rest = str(surge).strip().partition("%")
    digits = digits.rstrip()
    if not (sign and not rest and digits.isdecimal() and len(digits) <= 4):
        raise fields.must_be("surge", 'a count such as 2, or a whole percentage such as "25%"')
    return (max_replicas * int(digits) + 99) // 100


def _pool(fields: Fields, via: str, pgbouncer: PgBouncer | None) -> Pool:
    if "driver" not in fields.values:  # it may be there, misspelt
        fields.allow((*POOL_KEYS, *LEAST_SIZES), HOMES)
    driver = fields.choice("driver", DRIVERS)
    sizes = _sizes(fields, driver)
    rate, hold_ms = fields.amount("rate"), fields.amount("hold_ms")
    if rate and not hold_ms:
        raise fields.error("hold_ms", "is missing. A rate needs a hold time.")
    if hold_ms and not rate:
        raise fields.error("rate", "is missing. A hold time needs a rate.")
    max_in_use = fields.optional_count("max_in_use", least=1)
    return Pool(driver, sizes, _via(fields, via, pgbouncer), max_in_use, rate, hold_ms)


def _sizes(fields: Fields, driver: str) -> dict[str, int]:
    defaults = DRIVERS[driver].sizes
    for key in LEAST_SIZES:
        if key in fields.values and key not in defaults:
            takes = " and ".join(defaults) or "max_in_use"
            raise fields.error(key, f'is not a setting of driver "{driver}", which takes {takes}.')
    fields.allow((*POOL_KEYS, *defaults), HOMES)
    sizes: dict[str, int] = {}
    for key, default in defaults.items():
        assumed = sizes["min_size"] if default is None else default
        sizes[key] = fields.count(key, assumed, least=LEAST_SIZES[key])
    if "min_size" in fields.values and sizes["max_size"] < max(sizes["min_size"], 1):
        raise fields.error(
            "min_size",
            f"is {sizes['min_size']} and max_size is {sizes['max_size']}, which {driver} refuses."
            " Set a larger max_size.",
        )
    return sizes
