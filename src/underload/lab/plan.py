"""Work out each variant's full settings, and refuse those that make no sense."""

from dataclasses import dataclass, fields
from typing import Any

from underload.errors import UnderloadError, unknown
from underload.lab.catalog import Entry
from underload.lab.declare import Lab, Variant
from underload.load.flow import LIMITS, Flow
from underload.stack.settings import (
    MOST_REPLICAS,
    MOST_WORKERS,
    SECTIONS,
    SERVERS,
    SWITCHES,
    Settings,
    replicas,
    section,
    services,
)

DEFAULTS: Settings = {
    "server": "uvicorn",
    "uvicorn.workers": 1,
    "uvicorn.loop": "asyncio",  # the five-step split needs to see the loop sleep
    "uvicorn.http": "httptools",
    "load.duration": 2,
    "load.timeout": 5,
}
FLOW_SETTINGS = [each.name for each in fields(Flow) if each.name != "route"]
WHOLE_LOAD_SETTINGS = ["warmup", "drain"]


@dataclass(frozen=True)
class Planned:
    variant: Variant
    based_on: str | None
    settings: Settings


def plan(entry: Entry, overrides: Settings) -> list[Planned]:
    """Overrides replace the lab's own settings; a variant still makes its own change."""
    planned: dict[str, Planned] = {}
    previous = None
    for variant in entry.lab.variants:
        based_on = variant.based_on or previous
        if variant.name in planned:
            raise UnderloadError(f"{entry.name} has two variants named {variant.name}.")
        if based_on and based_on not in planned:
            raise unknown("earlier variant", based_on, planned)
        base = (
            planned[based_on].settings
            if based_on
            else {**DEFAULTS, **entry.lab.settings, **overrides}
        )
        settings = {k: v for k, v in {**base, **variant.changes}.items() if v is not None}
        validate(entry.lab, settings)
        for key in {"code", "sql"} & settings.keys():
            entry.read(str(settings[key]))
        planned[variant.name] = Planned(variant, based_on, settings)
        previous = variant.name
    for key, value in overrides.items():
        if not any(each.settings.get(key) == value for each in planned.values()):
            raise UnderloadError(f"Every variant of {entry.name} sets {key} itself.")
    return list(planned.values())


def variant_of(planned: list[Planned], name: str | None) -> Planned:
    """The variant of this name, or with None the broken one."""
    for each in planned:
        if each.variant.name == name or (name is None and each.variant.role == "before"):
            return each
    raise unknown("variant", str(name), [each.variant.name for each in planned])


def lasting(settings: Settings, seconds: float) -> Settings:
    """The changes that make every route's load last this long."""
    return {key: seconds for key in settings if key.endswith(".duration")}


def flows(lab: Lab, settings: Settings) -> list[Flow]:
    """`load.NAME` applies to every route, and `ROUTE.NAME` to one."""
    shared = {k: v for k, v in section(settings, "load").items() if k in FLOW_SETTINGS}
    found = []
    for route in lab.routes:
        options: dict[str, Any] = shared | section(settings, route.name)
        found.append(Flow(route, **options))
    return [flow for flow in found if flow.clients or flow.rate]


def containers(planned: list[Planned]) -> list[str]:
    """Enough for every variant. `postgres` is always there, since it holds the network."""
    kinds = {kind for each in planned for kind in services(each.settings)} - {"app"} | {"postgres"}
    return [*sorted(kinds), *["app"] * max(replicas(each.settings) for each in planned)]


def validate(lab: Lab, settings: Settings) -> None:
    load_keys = [f"load.{name}" for name in WHOLE_LOAD_SETTINGS] + [
        f"{prefix}.{name}"
        for prefix in ("load", *(route.name for route in lab.routes))
        for name in FLOW_SETTINGS
    ]
    for key in settings:
        is_passed_on = "." in key and key.partition(".")[0] in SECTIONS
        if not (is_passed_on or key in SWITCHES or key in load_keys):
            raise unknown("setting", key, [*SWITCHES, *load_keys])
    limits = {
        "replicas": (1, MOST_REPLICAS),
        **{f"{server}.workers": (1, MOST_WORKERS) for server in SERVERS},
        **{f"load.{name}": (0, LIMITS["duration"][1]) for name in WHOLE_LOAD_SETTINGS},
    }
    for key, (least, most) in limits.items():
        if key in settings and not least <= float(settings[key]) <= most:
            raise UnderloadError(f"{key} must be from {least} to {most}, not {settings[key]}.")
    for key, choices in (("server", SERVERS), ("socket", ("tcp", "unix"))):
        if key in settings and settings[key] not in choices:
            raise unknown(key, str(settings[key]), choices)
    if (replicas(settings) > 1 or settings.get("socket") == "unix") and not settings.get("nginx"):
        raise UnderloadError("Replicas and unix sockets need nginx in front: set nginx=true.")
    flows(lab, settings)
