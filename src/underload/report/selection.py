"""Which variants, and which of their requests, a table or a picture shows."""

from collections.abc import Sequence

from underload.errors import UnderloadError, unknown
from underload.record import Measurement, Record, Traffic

ALL_ROUTES = "all"


def with_role(record: Record, role: str) -> list[Measurement]:
    return [variant for variant in record.variants if variant.role == role]


def troubled(record: Record) -> list[Measurement]:
    """The variants whose symptoms are shown: the broken one, or the only one."""
    return record.variants if len(record.variants) == 1 else with_role(record, "before")


def named(record: Record, names: Sequence[str]) -> list[Measurement]:
    return [record[name] for name in names] or record.variants


def pictured(record: Record, names: Sequence[str] = (), most: int = 6) -> list[Measurement]:
    """Those named. Else all but a sweep's points, or if that is too many, before and after."""
    if names:
        return named(record, names)
    story = [each for each in record.variants if each.role != "other" or not each.series]
    return story if len(story) <= most else [each for each in story if each.role != "other"]


def sweeps(record: Record, names: Sequence[str]) -> dict[str, list[Measurement]]:
    """The points of the sweeps named, or of all."""
    every: dict[str, list[Measurement]] = {}
    for variant in record.variants:
        if variant.series:
            every.setdefault(variant.series, []).append(variant)
    if not every:
        raise UnderloadError(f"The lab {record.lab!r} has no sweep.")
    for name in names:
        if name not in every:
            raise unknown("sweep", name, every)
    chosen = {name: every[name] for name in names or every}
    if len({members[0].swept for members in chosen.values()}) > 1:
        varied = ", ".join(f"{name} varies {members[0].swept}" for name, members in chosen.items())
        raise UnderloadError(f"One chart needs sweeps of one setting, but {varied}.")
    return chosen


def swept_value(variant: Measurement) -> float:
    value = variant.settings.get(variant.swept or "")
    if not isinstance(value, int | float):
        raise UnderloadError(
            f"A curve needs numbers, but {variant.swept} is {value!r}. Use bars()."
        )
    return value


def role_of(points: Sequence[Measurement]) -> str:
    """A sweep is "before" or "after" if it has a point of that role, and none of the other."""
    roles = {each.role for each in points} - {"other"}
    return roles.pop() if len(roles) == 1 else "other"


def chosen_route(record: Record, route: str | None) -> str | None:
    """The route asked for, else the lab's focus. None stands for all traffic."""
    if route is None:
        return record.focus
    routes = sorted({name for variant in record.variants for name in variant.routes})
    if route in routes:
        return route
    if route == ALL_ROUTES:
        return None
    raise unknown("route", route, [*routes, ALL_ROUTES])


def traffic(variant: Measurement, route: str | None) -> Traffic:
    if route is None:
        return variant
    return variant.route(route) if route in variant.routes else Traffic()


def by_route(record: Record, variant: Measurement) -> list[tuple[str, Traffic]]:
    """Each route's traffic, the lab's focus first."""
    routes = sorted(variant.routes, key=lambda name: name != record.focus)
    return [(name, variant.route(name)) for name in routes]
