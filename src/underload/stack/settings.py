"""A stack's settings: one flat mapping whose keys are the real software's own names."""

from collections.abc import Mapping

Value = bool | int | float | str
Settings = Mapping[str, Value]

SERVERS = ("uvicorn", "gunicorn", "hypercorn", "daphne")

# A key under one of these prefixes is handed to that program as it stands.
SECTIONS = ("postgres", "pgbouncer", "nginx", "payments", "app", *SERVERS)

# Keys with no prefix say what the stack is made of. Each maps to the type of its value.
SWITCHES: dict[str, type] = {
    "code": str,
    "sql": str,
    "server": str,
    "replicas": int,
    "socket": str,
    "nofile": int,
    "postgres": bool,
    "pgbouncer": bool,
    "nginx": bool,
    "payments": bool,
    "probe": bool,
    "aiomonitor": bool,
}

MOST_REPLICAS = 8
MOST_WORKERS = 64


def section(settings: Settings, prefix: str) -> dict[str, Value]:
    """The settings directly under a prefix, without it."""
    split = ((key.rpartition("."), value) for key, value in settings.items())
    return {name: value for (head, _, name), value in split if head == prefix}


def replicas(settings: Settings) -> int:
    return int(settings.get("replicas", 1))


def services(settings: Settings) -> list[str]:
    """The services that these settings call for, in the order in which they start."""
    return [
        *(["postgres"] if settings.get("postgres", True) else []),
        *(name for name in ("pgbouncer", "payments") if settings.get(name)),
        *["app"] * replicas(settings),
        *(["nginx"] if settings.get("nginx") else []),
    ]


def config_text(value: Value) -> str:
    """A value as PostgreSQL's and nginx's configuration files spell it."""
    return ("on" if value else "off") if isinstance(value, bool) else str(value)
