"""Requests as the client saw them, and every figure that is derived from them."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from pydantic import BaseModel

from underload.errors import unknown
from underload.steps import STEPS, Step


class Request(NamedTuple):
    route: str
    sent_s: float  # since the measurement began; in an open loop, when it was due
    ms: float
    cause: str | None  # None when the status and the body were right
    status: int | None
    worker: int | None = None  # the workers that served are numbered from 0
    steps_ms: tuple[float, ...] | None = None  # in the order of STEPS; they add up to `ms`

    @property
    def ended_s(self) -> float:
        return self.sent_s + self.ms / 1000


def percentile(values: Sequence[float], percent: float) -> float:
    """The nearest-rank percentile: always a value that was observed. NaN if there are none."""
    if not values:
        return math.nan
    return sorted(values)[max(math.ceil(len(values) * percent / 100) - 1, 0)]


class Traffic(BaseModel):
    """Some requests, and the window in which they were sent. Each is counted exactly once."""

    requests: list[Request] = []
    window_s: tuple[float, float] = (0, 0)

    @property
    def sent(self) -> int:
        return len(self.requests)

    @property
    def ok(self) -> int:
        return sum(request.cause is None for request in self.requests)

    @property
    def failed(self) -> int:
        return self.sent - self.ok

    @property
    def errors(self) -> Counter[str]:
        return Counter(request.cause for request in self.requests if request.cause)

    @property
    def statuses(self) -> Counter[int]:
        return Counter(request.status for request in self.requests if request.status)

    @property
    def by_worker(self) -> Counter[int]:
        return Counter(request.worker for request in self.requests if request.worker is not None)

    @property
    def routes(self) -> list[str]:
        return sorted({request.route for request in self.requests})

    def percentile_ms(self, percent: float) -> float:
        """Failures count, with the time that their client waited."""
        return percentile([request.ms for request in self.requests], percent)

    @property
    def p50_ms(self) -> float:
        return self.percentile_ms(50)

    @property
    def p99_ms(self) -> float:
        return self.percentile_ms(99)

    @property
    def mean_ms(self) -> float:
        return fmean(request.ms for request in self.requests) if self.requests else math.nan

    @property
    def goodput(self) -> float:
        """Right answers a second. Those that came after the window would inflate it."""
        return self.goodput_between(*self.window_s)

    def goodput_between(self, start_s: float, end_s: float) -> float:
        served = sum(r.cause is None and start_s <= r.ended_s <= end_s for r in self.requests)
        return served / (end_s - start_s) if end_s > start_s else math.nan

    @property
    def steps_ms(self) -> dict[Step, float] | None:
        """The mean time at each step, over the requests that could be followed."""
        followed = [request.steps_ms for request in self.requests if request.steps_ms]
        if not followed:
            return None
        return dict(zip(STEPS, map(fmean, zip(*followed, strict=True)), strict=True))

    @property
    def not_followed(self) -> int:
        """Requests whose time the method could not split over the steps."""
        return sum(request.steps_ms is None for request in self.requests)

    @property
    def largest_step(self) -> Step | None:
        steps = self.steps_ms
        return max(steps, key=steps.__getitem__) if steps else None

    def share(self, step: Step) -> float:
        """The part of all waiting that was spent at one step, from 0 to 1."""
        steps = self.steps_ms
        return steps[step] / sum(steps.values()) if steps else math.nan

    def route(self, name: str) -> "Traffic":
        requests = [request for request in self.requests if request.route == name]
        if not requests:
            raise unknown("route with traffic", name, self.routes)
        return Traffic.model_construct(requests=requests, window_s=self.window_s)

    def between(self, start_s: float, end_s: float) -> "Traffic":
        """The requests that were sent in this stretch of time."""
        requests = [request for request in self.requests if start_s <= request.sent_s < end_s]
        return Traffic.model_construct(requests=requests, window_s=(start_s, end_s))

    def with_cause(self, cause: str | None) -> "Traffic":
        """The requests that failed in this way, or with None those that succeeded."""
        requests = [request for request in self.requests if request.cause == cause]
        return Traffic.model_construct(requests=requests, window_s=self.window_s)

    def figures(self) -> dict[str, Any]:
        """The headline numbers, fit for JSON."""
        steps = self.steps_ms
        return {
            "sent": self.sent,
            "ok": self.ok,
            "errors": dict(self.errors.most_common()),
            "p50_ms": _rounded(self.p50_ms),
            "p99_ms": _rounded(self.p99_ms),
            "goodput": _rounded(self.goodput),
            "steps_ms": steps and {step: _rounded(ms) for step, ms in steps.items()},
        }


def _rounded(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 2)
