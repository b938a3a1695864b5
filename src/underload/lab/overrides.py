"""Turn what a learner types after `--set` into settings."""

import math
from collections.abc import Mapping
from contextlib import suppress

from underload.errors import UnderloadError, unknown
from underload.lab.catalog import Entry
from underload.lab.plan import FLOW_SETTINGS, WHOLE_LOAD_SETTINGS, flows, plan
from underload.stack.settings import SWITCHES, Value, services

BOOLEANS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
KINDS = {bool: "true or false", int: "a whole number", float: "a number"}
COUNTS = ("clients", "requests")


def resolve(entry: Entry, typed: Mapping[str, Value]) -> dict[str, Value]:
    """A name may leave out its prefix where only one of the lab's settings ends that way."""
    planned = plan(entry, {})
    declared = {key: value for each in planned for key, value in each.settings.items()}
    resolved = parse(typed, declared)
    changed = plan(entry, resolved)
    if any(
        flows(entry.lab, old.settings) and not flows(entry.lab, new.settings)
        for old, new in zip(planned, changed, strict=True)
    ):
        raise UnderloadError("With these settings there is no traffic to measure.")
    in_use = {
        name for each in changed for name in (*services(each.settings), each.settings["server"])
    } | {"load", *(route.name for route in entry.lab.routes)}
    for key in resolved:
        if "." in key and (prefix := key.partition(".")[0]) not in in_use:
            raise UnderloadError(f"{key} would change nothing: {entry.name} runs no {prefix}.")
    return resolved


def parse(typed: Mapping[str, Value], declared: Mapping[str, Value]) -> dict[str, Value]:
    """Each setting under its full name, and of the type that its declared value has."""
    parsed = {}
    for name, value in typed.items():
        key = _full_name(name.strip().lstrip("-").replace("-", "_").lower(), declared)
        parsed[key] = _parse(key, str(value).strip(), _kind(key, declared))
        if isinstance(number := parsed[key], int | float) and key in declared and number < 0:
            raise UnderloadError(f"{key} cannot be negative.")
        if isinstance(number, int) and abs(number) >= 2**63:
            raise UnderloadError(f"{key} is too large.")
    return parsed


def _full_name(name: str, declared: Mapping[str, Value]) -> str:
    # Other programs refuse a name that they do not know; the application would ignore it.
    is_passed_on = "." in name and not name.startswith(("app.", "payments."))
    if name in declared or name in SWITCHES or is_passed_on:
        return name
    matches = [key for key in declared if key.endswith(f".{name}")]
    if len(matches) > 1:
        raise UnderloadError(f"{name} could mean {' or '.join(matches)}. Give the full name.")
    if not matches:
        short = [key if "." in name else key.rpartition(".")[2] for key in declared]
        raise unknown("setting in this lab", name, sorted(set(short)))
    return matches[0]


def _kind(key: str, declared: Mapping[str, Value]) -> type | None:
    prefix, _, name = key.rpartition(".")
    if key in SWITCHES:
        return SWITCHES[key]
    if name in (*FLOW_SETTINGS, *WHOLE_LOAD_SETTINGS) and not prefix.startswith(("nginx", "app")):
        return bool if name == "keepalive" else int if name in COUNTS else float
    if name == "workers":
        return int
    return type(declared[key]) if key in declared else None


def _parse(key: str, text: str, kind: type | None) -> Value:
    if not text or not text.isprintable():
        raise UnderloadError(f"{key} needs a value, on one line.")
    if kind in (bool, None) and text.lower() in BOOLEANS:
        return BOOLEANS[text.lower()]
    with suppress(ValueError):
        if kind in (int, float, None):
            return int(text)
    with suppress(ValueError):
        if kind in (float, None) and math.isfinite(float(text)):
            return float(text)
    if kind in KINDS:
        raise UnderloadError(f"{key} must be {KINDS[kind]}, not {text!r}.")
    return text
