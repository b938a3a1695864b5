"""Watch an event loop: when it is busy, and how long a ready callback may have to wait."""

import asyncio
from contextvars import Context
from functools import cache
from time import monotonic_ns
from typing import Any

from underload.probe.trace import UNTRACED, current

_BEAT_NS = 10_000_000
_TIMER_SLACK_NS = 3_000_000  # an idle uvloop's timers are up to a millisecond or two late


class LoopWatch:
    """The loop's thread writes these fields, and the journal's thread reads them."""

    exact: bool

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.busy: list[int] = []  # flat pairs: the start and end of each finished busy period
        self._worst_lag = 0
        self._held_since: int | None = None  # since when ready callbacks have had to wait

    def busy_since(self, now: int) -> int | None:
        """The start of a busy period that is still going on."""
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError

    def take_lag_ms(self, now: int) -> float:
        """The worst lag since the last call, counting a stall that has not ended."""
        worst, self._worst_lag = self._worst_lag, 0
        since = self._held_since
        if since is not None and self.loop.is_running():
            worst = max(worst, now - since)
        return worst / 1e6


class _SelectorWatch(LoopWatch):
    """asyncio's loop sleeps only in its selector. Its lag is the longest time between polls."""

    exact = True

    def __init__(self, loop: asyncio.AbstractEventLoop, selector: Any) -> None:
        super().__init__(loop)
        self._awake_since: int | None = monotonic_ns()
        self._held_since = self._awake_since
        self._selector = selector
        self._select = selector.select
        selector.select = self._watched_select
        _time_callbacks()

    def busy_since(self, now: int) -> int | None:
        return self._awake_since

    def stop(self) -> None:
        self._selector.select = self._select

    def _watched_select(self, timeout: float | None = None) -> Any:
        now = monotonic_ns()
        lag = now - (self._held_since or now)
        if lag > self._worst_lag:
            self._worst_lag = lag
        self._held_since = now
        # Poll first: a select that is allowed to sleep, but finds work waiting, is no rest.
        ready = self._select(0)
        if ready or timeout == 0:
            return ready
        awake_since, self._awake_since, self._held_since = self._awake_since, None, None
        self.busy.extend((awake_since or now, now))
        try:
            return self._select(timeout)
        finally:
            self._awake_since = self._held_since = monotonic_ns()


class _HeartbeatWatch(LoopWatch):
    """uvloop sleeps in C, out of sight. A timer that fires late shows its longer stalls."""

    exact = False

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(loop)
        self._context = Context()  # or the timer would keep the first request's variables alive
        self._stopped = False
        self._beat()

    def busy_since(self, now: int) -> int | None:
        due = self._held_since
        return due if due is not None and now - due > _TIMER_SLACK_NS else None

    def stop(self) -> None:
        self._stopped = True

    def _beat(self) -> None:
        if self._stopped:
            return
        now = monotonic_ns()
        self._worst_lag = max(self._worst_lag, now - (self._held_since or now))
        since = self.busy_since(now)
        self._held_since = now + _BEAT_NS
        if since is not None:
            self.busy.extend((since, now))
        self.loop.call_later(_BEAT_NS / 1e9, self._beat, context=self._context)


def watch(loop: asyncio.AbstractEventLoop) -> LoopWatch:
    selector = getattr(loop, "_selector", None)
    return _HeartbeatWatch(loop) if selector is None else _SelectorWatch(loop, selector)


@cache
def _time_callbacks() -> None:
    """Credit each callback to its request, to tell its own work from its wait for others."""
    run = asyncio.Handle._run

    def _run(handle: Any) -> None:
        start = monotonic_ns()
        run(handle)
        trace = handle._context.get(current, UNTRACED)
        if trace is not UNTRACED:
            trace.ran(start, monotonic_ns())

    asyncio.Handle._run = _run  # type: ignore[method-assign,assignment]
