"""Requests as the client saw them, and every figure that is derived from them."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import countOf, itemgetter
from statistics import fmean
from typing import Annotated, Any

from pydantic import BaseModel, GetPydanticSchema, PlainSerializer

from underload.errors import unknown
from underload.record.requests import Request, column, select
from underload.steps import STEPS, Step

# A list to pydantic, which would otherwise handle a Sequence item by item in Python.
Requests = Annotated[
    Sequence[Request],
    GetPydanticSchema(lambda _, schema_of: schema_of(list[Request])),
    PlainSerializer(list, return_type=list[Request]),
]


def percentile(values: Iterable[float], percent: float) -> float:
    """The nearest-rank percentile: always a value that was observed. NaN if there are none."""
    if not (ranked := sorted(values)):
        return math.nan
    return ranked[max(math.ceil(len(ranked) * percent / 100) - 1, 0)]


class Traffic(BaseModel):
    """Some requests, and the window in which they were sent. Each is counted exactly once."""

    requests: Requests = []
    window_s: tuple[float, float] = (0, 0)

    @property
    def sent(self) -> int:
        return len(self.requests)

    @property
    def ok(self) -> int:
        return countOf(self._each("cause"), None)

    @property
    def failed(self) -> int:
        return self.sent - self.ok

    @property
    def errors(self) -> Counter[str]:
        return Counter(filter(None, self._each("cause")))

    @property
    def statuses(self) -> Counter[int]:
        return Counter(filter(None, self._each("status")))

    @property
    def by_worker(self) -> Counter[int]:
        return Counter(worker for worker in self._each("worker") if worker is not None)

    @property
    def routes(self) -> list[str]:
        return sorted(set(self._each("route")))

    def percentile_ms(self, percent: float) -> float:
        """Failures count, with the time that their client waited."""
        return percentile(self._each("ms"), percent)

    @property
    def p50_ms(self) -> float:
        return self.percentile_ms(50)

    @property
    def p99_ms(self) -> float:
        return self.percentile_ms(99)

    @property
    def mean_ms(self) -> float:
        return fmean(self._each("ms")) if self.requests else math.nan

    @property
    def goodput(self) -> float:
        """Right answers a second. Those that came after the window would inflate it."""
        return self.goodput_between(*self.window_s)

    def goodput_between(self, start_s: float, end_s: float) -> float:
        served = sum(
            cause is None and start_s <= sent_s + ms / 1000 <= end_s
            for cause, sent_s, ms in zip(*map(self._each, ("cause", "sent_s", "ms")), strict=True)
        )
        return served / (end_s - start_s) if end_s > start_s else math.nan

    @property
    def steps_ms(self) -> dict[Step, float] | None:
        """The mean time at each step, over the requests that could be followed."""
        followed = list(filter(None, self._each("steps_ms")))
        if not followed:
            return None
        return {step: fmean(map(itemgetter(at), followed)) for at, step in enumerate(STEPS)}

    @property
    def not_followed(self) -> int:
        """Requests whose time the method could not split over the steps."""
        return countOf(self._each("steps_ms"), None)

    @property
    def largest_step(self) -> Step | None:
        steps = self.steps_ms
        return max(steps, key=steps.__getitem__) if steps else None

    def share(self, step: Step) -> float:
        """The part of all waiting that was spent at one step, from 0 to 1."""
        steps = self.steps_ms
        return steps[step] / sum(steps.values()) if steps else math.nan

    def route(self, name: str) -> "Traffic":
        requests = select(self.requests, (route == name for route in self._each("route")))
        if not requests:
            raise unknown("route with traffic", name, self.routes)
        return Traffic.model_construct(requests=requests, window_s=self.window_s)

    def between(self, start_s: float, end_s: float) -> "Traffic":
        """The requests that were sent in this stretch of time."""
        requests = select(self.requests, (start_s <= at < end_s for at in self._each("sent_s")))
        return Traffic.model_construct(requests=requests, window_s=(start_s, end_s))

    def with_cause(self, cause: str | None) -> "Traffic":
        """The requests that failed in this way, or with None those that succeeded."""
        requests = select(self.requests, (each == cause for each in self._each("cause")))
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

    def _each(self, field: str) -> Iterable[Any]:
        return column(self.requests, field)


def _rounded(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 2)
