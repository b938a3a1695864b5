"""Numbers and record text as a reader sees them."""

import math
import re
from collections.abc import Mapping

from underload.record import Machine, Measurement, Record

MISSING = "–"

_CONTROLS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def clean(text: str) -> str:
    """Logs and consoles carry colour codes and carriage returns; a report shows neither."""
    return _CONTROLS.sub("", text).expandtabs(4)


def number(value: float) -> str:
    """As many digits as a measurement deserves: 0.42, 4.2, 42, 4,200."""
    if not math.isfinite(value):
        return MISSING
    if abs(value) >= 9.95 or value == int(value):
        return f"{value:,.0f}"
    return f"{value:.1f}" if abs(value) >= 0.995 else f"{value:.2g}"


def duration(ms: float) -> str:
    if not math.isfinite(ms):
        return MISSING
    if ms >= 999.5:
        return f"{ms / 1000:,.{1 if ms >= 9995 else 2}f} s"
    if ms >= 9.95 or ms == 0:
        return f"{ms:.0f} ms"
    return f"{ms:.1f} ms" if ms >= 0.05 else "<0.1 ms"


def unbroken(text: str) -> str:
    """Keeps each time on one line with its unit."""
    return re.sub(r"(?<=\d)\s(?=[mµ]?s\b)", "\N{NO-BREAK SPACE}", text)


def share(part: float) -> str:
    """Never rounds some to none, or most to all."""
    if 0 < part <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= part < 1 else f"{part:.0%}"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def request(route: str | None) -> str:
    return f"{route} request" if route else "request"


def setting(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def assignments(settings: Mapping[str, object]) -> str:
    return ", ".join(f"{key}={setting(value)}" for key, value in settings.items())


def cell(value: object) -> str:
    """A value of any type in a table."""
    if value is None:
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    return number(value) if isinstance(value, float) else str(value)


def name(variant: Measurement) -> str:
    """A variant's name in a sentence, where "broken" or "thread" would read as a plain word."""
    return f"“{variant.name}”"


def label(variant: Measurement) -> str:
    """A variant's name, with its role unless that says nothing new."""
    return (
        variant.name
        if variant.role in ("other", variant.name)
        else f"{variant.name} ({variant.role})"
    )


def verdict(record: Record) -> str:
    outcomes = [check.outcome for check in record.checks]
    judged = len(outcomes) - outcomes.count("not run")
    if not judged:
        return "no expectation was judged"
    if record.verdict == "holds":
        return f"{judged} of {count(judged, 'expectation')} met"
    missed = outcomes.count(record.verdict)
    fate = "not met" if record.verdict == "fails" else "could not be judged"
    return f"{missed} of {count(judged, 'expectation')} {fate}"


def cautions(record: Record) -> list[str]:
    """What a reader must know before trusting the figures."""
    what_if = [f"What-if run with {assignments(record.overrides)}."] if record.overrides else []
    return what_if + [
        f"While {name(variant)} ran, {variant.disturbance}."
        for variant in record.variants
        if variant.disturbance
    ]


def conditions(record: Record) -> list[str]:
    """Where the run was measured, and how well."""
    facts = [
        f"{record.runtime} runtime",
        count(record.machine.cores, "core"),
        f"{number(record.seconds)} s",
    ]
    if lags := [variant.generator_lag_ms for variant in record.variants if variant.requests]:
        facts.append(f"generator lag {duration(max(lags))} at p99")
    return facts


def versions(machine: Machine) -> list[str]:
    return [f"{program} {version}" for program, version in machine.versions.items()]
