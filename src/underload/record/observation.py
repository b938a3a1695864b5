"""Requests, and what the instruments showed meanwhile. Labs and real services share this."""

import math
from statistics import fmean

from underload.errors import unknown
from underload.record.traffic import Traffic

# Beyond this, the timings describe the generator rather than the service.
MOST_GENERATOR_LAG_MS = 100


class Observation(Traffic):
    gauges: dict[str, list[tuple[float, float]]] = {}  # by name: (seconds, value)
    steps_caveat: str | None = None  # what the five-step split could not see
    generator_lag_ms: float = 0  # p99

    def gauge(self, name: str, start_s: float = 0, end_s: float = math.inf) -> list[float]:
        if name not in self.gauges:
            raise unknown("gauge", name, self.gauges)
        return [value for at_s, value in self.gauges[name] if start_s <= at_s <= end_s]

    def peak(self, gauge: str) -> float:
        return max(self.gauge(gauge), default=math.nan)

    def mean(self, gauge: str) -> float:
        """The gauge's mean while the load was being sent."""
        values = self.gauge(gauge, *self.window_s)
        return fmean(values) if values else math.nan

    @property
    def disturbance(self) -> str | None:
        """Evidence that the machine was too busy for these timings to be trusted."""
        if self.generator_lag_ms > MOST_GENERATOR_LAG_MS:
            return f"the load generator ran {self.generator_lag_ms:.0f} ms late at p99"
        return None
