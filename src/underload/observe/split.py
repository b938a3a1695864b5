"""Split one request's latency over the steps. Times are in nanoseconds.

Plain spans blame the wrong step: a reply that lies unread behind a busy loop looks like a slow
query. So part of each wait moves to the loop: its tail since the loop last slept, and whatever
overlaps a stall. Time in which the request itself ran, on the loop or in a thread, never moves.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate

from underload.probe import trace
from underload.steps import STEPS

STALL_NS = 50_000_000  # a busy period longer than this is a stall

CONNECTION, LOOP, ROUTING, POOL, DATABASE, OTHER = range(len(STEPS))

Mark = tuple[int, int]  # when, what

_STEP_OF_SPAN = {
    trace.HANDLER: OTHER,
    trace.THREAD_QUEUE: ROUTING,
    trace.CHECKOUT: POOL,
    trace.QUERY: DATABASE,
    trace.SENDING: DATABASE,
}
# The step outside all spans, from each of these marks on. After the handler comes serialising;
# after the headers, any long wait is for a stream's own code.
_STEP_AFTER = {trace.ARRIVED: ROUTING, -trace.HANDLER: DATABASE, trace.RESPONDING: OTHER}


class BusyLoop:
    """The periods in which one loop did not sleep, given in order."""

    def __init__(self, periods: Iterable[tuple[int, int]]) -> None:
        periods = list(periods)
        self._starts = [start for start, _ in periods]
        self._ends = [end for _, end in periods]
        stalls = [(start, end) for start, end in periods if end - start > STALL_NS]
        self._stall_starts = [start for start, _ in stalls]
        self._stall_ends = [end for _, end in stalls]
        self._stalled_totals = list(accumulate(end - start for start, end in stalls))

    def stalled(self, start: int, end: int) -> int:
        """How much of this stretch lies in stalls."""
        return self._stalled_before(end) - self._stalled_before(start)

    def delay(self, start: int, end: int) -> int:
        """How much of a wait that ended at `end` was a wait for the loop."""
        index = bisect_left(self._starts, end) - 1
        woke = self._starts[index] if index >= 0 and end <= self._ends[index] else end
        if woke <= start:
            return end - start
        return end - woke + self.stalled(start, woke)

    def _stalled_before(self, moment: int) -> int:
        index = bisect_left(self._stall_starts, moment) - 1
        if index < 0:
            return 0
        return self._stalled_totals[index] - max(self._stall_ends[index] - moment, 0)


def split(marks: Sequence[Mark], loop: BusyLoop, sent: int, ended: int) -> list[int]:
    """The time at each step between the client's `sent` and `ended`. Marks are in time order."""
    spent = [0] * len(STEPS)
    spans: list[int] = []
    outside = step = CONNECTION
    running = handled = False
    since = sent
    for at, what in marks:
        if at >= ended:
            break
        if at > since:
            delay = 0 if running else loop.delay(since, at)
            spent[LOOP] += delay
            spent[step] += at - since - delay
            since = at
        if what == trace.ANSWERED:
            # The answer is on its way whatever the loop does next. Sending ends the fifth step,
            # which a request that was turned away before its handler never reached.
            spent[DATABASE if handled else CONNECTION] += ended - since
            return spent
        if what >= trace.HANDLER:
            spans.append(what)
        elif -what in spans:
            del spans[-1 - spans[::-1].index(-what)]
        handled = handled or what in (trace.HANDLER, -trace.SENDING)  # or a stream's chunk
        outside = _STEP_AFTER.get(what, outside)
        step, running = _state(tuple(spans), outside)
    # The client gave up in mid-wait. Nothing had become ready, so there is no tail to move.
    delay = 0 if running else loop.stalled(since, ended)
    spent[LOOP] += delay
    spent[step] += ended - since - delay
    return spent


@lru_cache(maxsize=1024)
def _state(spans: tuple[int, ...], outside: int) -> tuple[int, bool]:
    """The step that the newest open span names, and whether the request's own code is running."""
    named = (_STEP_OF_SPAN[span] for span in reversed(spans) if span in _STEP_OF_SPAN)
    step = POOL if trace.OPENING in spans else next(named, outside)
    return step, trace.ON_LOOP in spans or trace.IN_THREAD in spans
