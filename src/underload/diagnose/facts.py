"""The measurements, in the terms that the rules use."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from underload.record import Measurement, Traffic, signs
from underload.record.service import Measured
from underload.steps import Step

Moment = dict[str, float]  # every gauge, at one time

NOT_FAULTS = ("aborted", "unfinished")  # the client's choice, and the measurement's
INTERVAL_MS = 100


class Finding(NamedTuple):
    cause: str
    evidence: list[str]


def of_a_lab(variant: Measurement) -> Measured:
    """Leaves behind the variant's name, title, settings, commands and notes."""
    errors = variant.errors
    found = signs.in_messages({text: errors[cause] for cause, text in variant.error_text.items()})
    for service in ("app", "nginx"):
        found |= signs.count(variant.logs.get(service, ""))
    # A lab has only the CPU time of the whole run, which can overstate a late loop's share.
    lags = [lag for _, lag in variant.gauges.get("loop_lag_ms", [])]
    late_s = sum(min(lag, INTERVAL_MS) for lag in lags) / 1000
    app, postgres = variant.usage.get("app"), variant.usage.get("postgres")
    return Measured(
        requests=variant.requests,
        window_s=variant.window_s,
        gauges=variant.gauges | variant.holders,
        steps_caveat=variant.steps_caveat,
        generator_lag_ms=variant.generator_lag_ms,
        signs=found,
        late_loop_cpu=min(app.cpu_s / late_s, 1) if app and late_s else None,
        postgres_cpu_s=postgres.cpu_s if postgres else None,
    )


class Facts:
    def __init__(self, seen: Measured) -> None:
        self.seen = seen
        self.steps = seen.steps_ms
        self.errors = Counter({c: n for c, n in seen.errors.items() if c not in NOT_FAULTS})
        self.failed = self.errors.total()

    def has(self, gauge: str) -> bool:
        return bool(self.seen.gauges.get(gauge))

    def sign(self, name: str) -> int:
        """An error in a log is no fault if every request was answered all the same."""
        assert name in signs.SIGNS, name
        return self.seen.signs.get(name, 0) if self.failed or not self.seen.sent else 0

    def failing(self, *causes: str) -> float:
        """The share of all requests that failed in one of these ways."""
        return sum(self.errors[cause] for cause in causes) / max(self.seen.sent, 1)

    def ms(self, step: Step) -> float:
        return self.steps[step] if self.steps else 0

    def share(self, step: Step) -> float:
        return self.ms(step) / (sum(self.steps.values()) or 1) if self.steps else 0

    @cached_property
    def routes(self) -> dict[str, Traffic]:
        return {name: self.seen.route(name) for name in self.seen.routes}

    @cached_property
    def sees_states(self) -> bool:
        """Whether PostgreSQL showed what most of the connections were doing."""
        hidden = mean(self.moments, "server_hidden")
        return self.has("server_active") and hidden <= mean(self.moments, "server_connections") / 2

    @cached_property
    def moments(self) -> list[Moment]:
        """The samplers do not tick together, so each gauge gives its next sample."""
        gauges = {name: series for name, series in self.seen.gauges.items() if series}
        clock = gauges.get("in_flight") or next(iter(gauges.values()), [])
        return [
            {
                name: series[min(bisect_left(series, (at_s,)), len(series) - 1)][1]
                for name, series in gauges.items()
            }
            for at_s, _ in clock
        ]

    def when(self, test: Callable[[Moment], bool]) -> list[Moment]:
        """The moments that pass a test. None do if it reads a gauge that was not taken."""
        try:
            return [moment for moment in self.moments if test(moment)]
        except KeyError:
            return []

    def part(self, moments: Sequence[Moment]) -> float:
        """Their share of the time under load."""
        start_s, end_s = self.seen.window_s
        return min(len(moments) * INTERVAL_MS / 1000 / max(end_s - start_s, 1), 1)


def mean(moments: Sequence[Moment], gauge: str) -> float:
    return fmean(moment.get(gauge, 0) for moment in moments) if moments else 0
