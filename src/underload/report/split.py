"""Where the time went: the figures and the sentences of the five-step picture."""

from collections.abc import Sequence
from dataclasses import dataclass

from underload.record import Measurement
from underload.report import figures, selection, words
from underload.steps import Step

_PLACES: dict[Step, str] = {
    "connection": "getting connected",
    "loop": "waiting for the event loop",
    "routing": "in routing",
    "pool": "waiting for the pool",
    "database": "at the database",
    "other": "in the handler",
}


@dataclass(frozen=True)
class Split:
    variant: Measurement
    ms: dict[Step, float]  # empty when no request could be followed
    sent: int
    not_followed: int

    @property
    def total_ms(self) -> float:
        return sum(self.ms.values())

    @property
    def largest(self) -> Step:
        return max(self.ms, key=self.ms.__getitem__)

    @property
    def absence(self) -> str:
        if not self.sent:
            return figures.absence(self.variant)
        return "no request could be followed through the steps"


def splits(variants: Sequence[Measurement], route: str | None) -> list[Split]:
    found = []
    for variant in variants:
        traffic = selection.traffic(variant, route)
        ms = traffic.steps_ms or {}
        found.append(
            Split(variant, ms if any(ms.values()) else {}, traffic.sent, traffic.not_followed)
        )
    return found


def finding(shown: Sequence[Split]) -> str:
    """One sentence on the `before` variant, and one on the first fix."""
    known = [each for each in shown if each.ms]
    if not known:
        return "The time could not be split over the steps."
    slowest = max(known, key=lambda each: each.total_ms)
    lead = next((each for each in known if each.variant.role == "before"), slowest)
    part = words.share(lead.ms[lead.largest] / lead.total_ms)
    spent = f"{part} of the time is spent {_PLACES[lead.largest]}"
    fixes = [each for each in known if each.variant.role == "after" and each is not lead]
    if not fixes:
        return f"In {words.name(lead.variant)}, {spent}."
    old, new = (words.duration(each.ms[lead.largest]) for each in (lead, fixes[0]))
    change = f"stays at {old}" if old == new else f"goes from {old} to {new}"
    if lead.variant.role == "before" and len(fixes) == 1:
        return f"Before the fix, {spent}. After it, that {change}."
    return (
        f"In {words.name(lead.variant)}, {spent}. In {words.name(fixes[0].variant)}, that {change}."
    )


def measure(route: str | None) -> str:
    return f"Mean time per {f'{route} ' if route else ''}request, failures included"


def caveats(shown: Sequence[Split]) -> list[str]:
    left_out = [
        f"{each.variant.name}: {each.not_followed:,} of {words.count(each.sent, 'request')} "
        "could not be followed, and the means leave them out."
        for each in shown
        if each.ms and each.not_followed
    ]
    names: dict[str, list[str]] = {}
    for each in shown:
        if each.variant.steps_caveat:
            names.setdefault(each.variant.steps_caveat, []).append(each.variant.name)
    return left_out + [f"{', '.join(names[caveat])}: {caveat}" for caveat in names]
