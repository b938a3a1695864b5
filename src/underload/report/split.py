"""Where the time went: the figures and the sentences of the five-step picture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from underload.record import Measurement, Traffic
from underload.report import figures, selection, words
from underload.steps import Step

# Failures deserve a word once they pull the mean below this part of the right answers' mean.
QUICK_FAILURES = 0.9

PLACES: dict[Step, str] = {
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
    traffic: Traffic
    ms: dict[Step, float]  # empty when no request could be followed

    @property
    def total_ms(self) -> float:
        return sum(self.ms.values())

    @property
    def largest(self) -> Step:
        return max(self.ms, key=self.ms.__getitem__)

    @property
    def dominated(self) -> bool:
        """Whether one step takes enough of the time to be blamed."""
        return self.ms[self.largest] >= self.total_ms / 2

    @property
    def absence(self) -> str:
        if not self.traffic.sent:
            return figures.absence(self.variant)
        return "no request could be followed through the steps"


def splits(variants: Sequence[Measurement], route: str | None) -> list[Split]:
    found = []
    for variant in variants:
        traffic = selection.traffic(variant, route)
        ms = traffic.steps_ms or {}
        found.append(Split(variant, traffic, ms if any(ms.values()) else {}))
    return found


def finding(shown: Sequence[Split]) -> str:
    """One sentence on the `before` variant, and one on the first fix."""
    known = [each for each in shown if each.ms]
    if not known:
        return "The time could not be split over the steps."
    slowest = max(known, key=lambda each: each.total_ms)
    lead = next((each for each in known if each.variant.role == "before"), slowest)
    fixes = [each for each in known if each.variant.role == "after" and each is not lead]
    if not fixes:
        return f"In {words.name(lead.variant)}, {_spent(lead)}."
    fix = fixes[0]
    if not lead.dominated and not fix.dominated:
        means = (f"{words.duration(s.total_ms)} in {words.name(s.variant)}" for s in (lead, fix))
        return f"No step takes half of the time. A request takes {' and '.join(means)}."
    old, new = lead.ms[lead.largest], fix.ms[lead.largest]
    if lead.dominated and new < old / 2:
        change = f"that falls from {words.duration(old)} to {words.duration(new)}"
    else:
        change = _spent(fix)
    if lead.variant.role == "before" and len(fixes) == 1:
        return f"Before the fix, {_spent(lead)}. After it, {change}."
    return f"In {words.name(lead.variant)}, {_spent(lead)}. In {words.name(fix.variant)}, {change}."


def _spent(split: Split) -> str:
    if not split.dominated:
        return f"{words.duration(split.total_ms)} is spread over several steps"
    part = words.share(split.ms[split.largest] / split.total_ms)
    return f"{part} of the time is spent {PLACES[split.largest]}"


def measure(route: str | None) -> str:
    return f"Mean time per {words.request(route)}, failures included"


def caveats(shown: Sequence[Split]) -> list[str]:
    """Each caveat once, after the names of the variants that it is about."""
    names: dict[str, list[str]] = {}
    for each in shown:
        for caveat in _caveats(each):
            names.setdefault(caveat, []).append(each.variant.name)
    return [f"{', '.join(names[caveat])}: {caveat}" for caveat in names]


def _caveats(split: Split) -> Iterator[str]:
    traffic = split.traffic
    if split.ms and traffic.not_followed:
        sent = words.count(traffic.sent, "request")
        yield f"{traffic.not_followed:,} of {sent} could not be followed, and are left out."
    served_ms = traffic.with_cause(None).mean_ms
    if split.ms and traffic.failed and traffic.mean_ms < QUICK_FAILURES * served_ms:
        yield f"Quick failures lower the mean. Right answers took {words.duration(served_ms)}."
    if split.variant.steps_caveat:
        yield split.variant.steps_caveat
