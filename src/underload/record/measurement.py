"""Everything that was seen while one variant of a lab ran."""

import math
from typing import Any, Literal

from pydantic import BaseModel, Field

from underload.record.observation import Observation

# Beyond this, the timings describe the machine rather than the service.
MOST_FOREIGN_CPU = 0.3


class Usage(BaseModel):
    """What one service's processes used: CPU during the measurement, memory at its end."""

    cpu_s: float
    processes: int
    rss_mib: float
    pss_mib: float | None  # Linux only
    uss_mib: float | None


class Measurement(Observation):
    name: str
    role: Literal["before", "after", "other"]
    title: str
    based_on: str | None = None  # the variant that this one changes
    series: str | None = None  # the sweep that it belongs to...
    swept: str | None = None  # ...and the setting that the sweep varies
    settings: dict[str, bool | int | float | str] = {}
    not_run: str | None = None  # why, when a requirement was not met

    error_text: dict[str, str] = {}  # by cause: the commonest message, as the software wrote it
    # Gauges of what the connections' holders were doing, for `diagnose`. Early records lack them.
    holders: dict[str, list[tuple[float, float]]] = Field({}, exclude_if=lambda found: not found)
    usage: dict[str, Usage] = {}  # by service; replicas are added up under "app"
    logs: dict[str, str] = {}  # by service; long logs lose their middle
    commands: dict[str, str] = {}  # by service: how it was started
    notes: dict[str, Any] = {}  # what the lab's script observed
    generator_cpu_s: float = 0
    foreign_cpu: float = 0  # the share of all cores that other programs took

    def cpu_ms_per_request(self, service: str = "app") -> float:
        return self.usage[service].cpu_s * 1000 / self.sent if self.sent else math.nan

    @property
    def disturbance(self) -> str | None:
        """Evidence that the machine was too busy for these timings to be trusted."""
        if self.foreign_cpu > MOST_FOREIGN_CPU:
            return f"other programs took {self.foreign_cpu:.0%} of the CPU"
        return super().disturbance
