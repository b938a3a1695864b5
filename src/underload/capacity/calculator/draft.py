"""A budget as a form holds it: the file's tables and keys, with every value as typed text."""

from collections.abc import Iterator
from typing import Any

from underload.capacity.fields import typed
from underload.capacity.validate import FORMAT
from underload.errors import UnderloadError

Table = dict[str, Any]

MOST_POOLS = 30  # a browser's Python is slow, and the work grows with the square of this
SERVERS = ("postgres", "pgbouncer")
CHOICES = ("driver", "via", "pool_mode")


def values_of(draft: Table) -> Table:
    """What the draft's file would parse to. A blank field is a key left out."""
    services = draft["service"]
    if sum(len(service["pools"]) or 1 for service in services) > MOST_POOLS:
        raise UnderloadError(
            f"This page takes up to {MOST_POOLS} pools. For more, use underload budget."
        )
    values: Table = {name: _values(draft[name]) for name in SERVERS if name in draft}
    values["service"] = [
        _values(service) | {"pools": [_values(pool) for pool in service["pools"]]}
        for service in services
    ]
    return values


def _values(table: Table) -> Table:
    return {key: _value(key, text.strip()) for key, text in settings(table) if text.strip()}


def _value(key: str, text: str) -> float | str:
    if key == "name":
        return text
    return text.lower() if key in CHOICES else typed(text)


def settings(table: Table) -> list[tuple[str, Any]]:
    return [(key, value) for key, value in table.items() if key != "pools"]


def tables(values: Table) -> Iterator[tuple[str, Table]]:
    """Each table, under the path that begins its fields' names in the form."""
    for number, service in enumerate(values["service"]):
        yield f"service.{number}", service
        for index, pool in enumerate(service["pools"]):
            yield f"service.{number}.pools.{index}", pool
    for name in SERVERS:
        if name in values:
            yield name, values[name]


def to_toml(values: Table) -> str:
    """For values that are valid: those have only known keys, and no control characters."""
    lines = ["# Check it with: underload budget budget.toml", f"format = {FORMAT}"]
    for name in SERVERS:
        if name in values:
            lines += ["", f"[{name}]", *_pairs(values[name])]
    for service in values["service"]:
        pools = ["    { " + ", ".join(_pairs(pool)) + " }," for pool in service["pools"]]
        lines += ["", "[[service]]", *_pairs(service), "pools = [", *pools, "]"]
    return "\n".join(lines) + "\n"


def _pairs(table: Table) -> list[str]:
    return [f"{key} = {_literal(value)}" for key, value in settings(table)]


def _literal(value: float | str) -> str:
    if not isinstance(value, str):
        return str(value)
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
