"""Everything that was seen while one variant of a lab ran."""

import math
from statistics import fmean
from typing import Any, Literal

from pydantic import BaseModel

from underload.errors import unknown
from underload.record.traffic import Traffic

# Beyond these, the timings describe the machine or the generator rather than the service.
MOST_FOREIGN_CPU = 0.3
MOST_GENERATOR_LAG_MS = 100


class Usage(BaseModel):
    """What one service's processes used: CPU during the measurement, memory at its end."""

    cpu_s: float
    processes: int
    rss_mib: float
    pss_mib: float | None  # Linux only
    uss_mib: float | None


class Measurement(Traffic):
    name: str
    role: Literal["before", "after", "other"]
    title: str
    based_on: str | None = None  # the variant that this one changes
    series: str | None = None  # the sweep that it belongs to...
    swept: str | None = None  # ...and the setting that the sweep varies
    settings: dict[str, bool | int | float | str] = {}
    not_run: str | None = None  # why, when a requirement was not met

    error_text: dict[str, str] = {}  # by cause: the commonest message, as the software wrote it
    gauges: dict[str, list[tuple[float, float]]] = {}  # by name: (seconds, value)
    steps_caveat: str | None = None  # what the five-step split could not see
    usage: dict[str, Usage] = {}  # by service; replicas are added up under "app"
    logs: dict[str, str] = {}  # by service; long logs lose their middle
    commands: dict[str, str] = {}  # by service: how it was started
    notes: dict[str, Any] = {}  # what the lab's script observed
    generator_lag_ms: float = 0  # p99
    generator_cpu_s: float = 0
    foreign_cpu: float = 0  # the share of all cores that other programs took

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

    def cpu_ms_per_request(self, service: str = "app") -> float:
        return self.usage[service].cpu_s * 1000 / self.sent if self.sent else math.nan

    @property
    def disturbance(self) -> str | None:
        """Evidence that the machine was too busy for these timings to be trusted."""
        if self.foreign_cpu > MOST_FOREIGN_CPU:
            return f"other programs took {self.foreign_cpu:.0%} of the CPU"
        if self.generator_lag_ms > MOST_GENERATOR_LAG_MS:
            return f"the load generator ran {self.generator_lag_ms:.0f} ms late at p99"
        return None
