"""`underload budget`."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from underload.errors import UnderloadError

if TYPE_CHECKING:
    from underload.capacity.assess import Assessment

# The flags by the table that they fill. Each is its key in a file, with hyphens.
FLAGS = {
    "service": {
        "replicas": "copies of the service (default 1)",
        "max_replicas": "the most that autoscaling runs",
        "surge": "extra replicas in a deploy: a count, or as in 25%%",
        "workers": "processes in each replica (default 1)",
    },
    "pool": {
        "driver": "sqlalchemy (default), asyncpg, databases, psycopg_pool or unpooled",
        "pool_size": "for sqlalchemy",
        "max_overflow": "for sqlalchemy",
        "min_size": "for the other pools",
        "max_size": "for the other pools",
        "max_in_use": "the most that one worker ever uses at once",
        "rate": "checkouts a second, over all workers",
        "hold_ms": "how long each is held, on average",
    },
    "postgres": {
        "max_connections": "default 100",
        "reserved": "slots that an ordinary role cannot use (default 3)",
        "headroom": "slots to leave for migrations and monitoring",
    },
    "pgbouncer": {
        "pgbouncer_replicas": "copies of PgBouncer (default 1)",
        "pool_mode": "session, transaction or statement",
        "pairs": "user/database pairs (default 1)",
        "databases": "databases among those pairs (default 1)",
        "default_pool_size": "default 20",
        "reserve_pool_size": "default 0",
        "max_db_connections": "default 0, which is no limit",
        "max_client_conn": "default 100",
    },
}
TITLES = {
    "service": "one service, in place of a file",
    "pool": "its pool, in each worker",
    "postgres": "PostgreSQL",
    "pgbouncer": "PgBouncer (any of these puts the service behind it)",
}


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "budget",
        help="work out whether your database connections fit",
        usage="%(prog)s (FILE | FLAG ...) [--json]",
        description="Work out whether your pools fit PostgreSQL's and PgBouncer's limits.",
        epilog="Exit status: 0 fits, 1 does not fit or a pool is too small, 2 bad input.",
        allow_abbrev=False,
    )
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a budget in TOML")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    for table, flags in FLAGS.items():
        group = parser.add_argument_group(TITLES[table])
        for key, meaning in flags.items():
            metavar = "NAME" if key in ("driver", "pool_mode") else "N"
            group.add_argument(_flag(key), metavar=metavar, help=meaning)
    parser.set_defaults(command=budget)


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def budget(arguments: argparse.Namespace) -> int:
    from underload.capacity.fields import typed
    from underload.capacity.file import assess_file
    from underload.capacity.text import render

    given = {
        table: {key: typed(text) for key in flags if (text := getattr(arguments, key)) is not None}
        for table, flags in FLAGS.items()
    }
    flags = [_flag(key) for table in given.values() for key in table]
    if arguments.file and flags:
        raise UnderloadError(f"Give a file or flags, not both: put {flags[0]} in the file.")
    if not (arguments.file or flags):
        raise UnderloadError(
            "Give a budget file, or flags, as in: underload budget --workers 4 --pool-size 20"
        )
    result = assess_file(arguments.file) if arguments.file else _assess_flags(given)
    print(json.dumps(result.summary(), indent=2) if arguments.json else render(result))
    return 0 if result.holds else 1


def _assess_flags(given: dict[str, dict[str, Any]]) -> "Assessment":
    from underload.capacity.assess import assess
    from underload.capacity.fields import BudgetError

    pool = {"driver": "sqlalchemy", **given["pool"]}
    service = {"name": "service", **given["service"], "pools": [pool]}
    values: dict[str, Any] = {"postgres": given["postgres"], "service": [service]}
    if pooler := given["pgbouncer"]:
        values["pgbouncer"] = {key.removeprefix("pgbouncer_"): pooler[key] for key in pooler}
        service["via"] = "pgbouncer"
    try:
        return assess(values)
    except BudgetError as error:
        is_renamed = (error.place, error.key) == ("[pgbouncer]", "replicas")
        key = "pgbouncer_replicas" if is_renamed else error.key
        raise UnderloadError(f"{_flag(key)} {error.problem}") from None
