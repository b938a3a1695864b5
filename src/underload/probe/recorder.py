"""One worker's journal: a file that gains a line of JSON every 100 ms.

A line holds all that is new, for unfinished requests too. So a reader needs no way to call the
worker, and a worker that is killed loses one interval. Times are `time.monotonic_ns()`.
"""

import asyncio
import atexit
import json
import os
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count
from time import monotonic_ns, process_time_ns, sleep
from typing import Any, TypedDict, TypeVar

from underload.probe import pools
from underload.probe.journal_file import JournalFile
from underload.probe.loop import watch
from underload.probe.trace import ARRIVED, Trace

INTERVAL_NS = 100_000_000

T = TypeVar("T")


class Line(TypedDict):
    at: int
    last: bool  # the worker is shutting down in good order
    exact: bool  # False where a heartbeat stands in for the selector
    cpu_ns: int  # the process's CPU time so far
    gauges: dict[str, float]
    holders: dict[str, float]
    oldest: pools.Oldest | None
    routes: dict[str, list[int]]  # pools.Totals since the line before
    busy: list[int]  # flat pairs: start, end
    busy_since: int | None
    requests: list[tuple[int, str]]  # serial, request id or ""
    marks: list[int]  # flat triples: serial, time, mark
    errors: list[tuple[int, str, str]]  # serial, cause, text
    statuses: list[tuple[int, int]]  # serial, status; only from 500 up


class Recorder:
    """Create it in the worker's own process, inside a task of the loop that it is to watch."""

    def __init__(self, file: JournalFile | None, export: Callable[[Line], None] | None) -> None:
        self.loop = asyncio.get_running_loop()
        self.in_flight = 0
        self._file = file
        self._export = export
        self._pid = os.getpid()
        self._watch = watch(self.loop)
        self._limiter = _thread_limiter()
        self._serials = count(1)
        self._requests: list[tuple[int, str]] = []
        self._marks: list[int] = []
        self._errors: list[tuple[int, str, str]] = []
        self._statuses: list[tuple[int, int]] = []
        self._writing = threading.Lock()
        self.closed = False
        self._write()
        threading.Thread(target=self._keep_writing, name="underload-probe", daemon=True).start()
        atexit.register(self.close)

    def begin(self, request_id: str, scope: Mapping[str, Any]) -> Trace:
        trace = Trace(next(self._serials), self._marks, scope)
        self._requests.append((trace.serial, request_id))
        trace.mark(ARRIVED)
        return trace

    def failed(self, trace: Trace, status: int) -> None:
        if trace.error:
            self._errors.append((trace.serial, *trace.error))
        if status >= 500:
            self._statuses.append((trace.serial, status))

    def close(self) -> None:
        atexit.unregister(self.close)
        if os.getpid() == self._pid:  # a forked child inherits the exit handler
            self._write(last=True)

    def _keep_writing(self) -> None:
        while not self.closed:
            # On the clock's own tenths, so that all workers are sampled at the same moments.
            sleep((INTERVAL_NS - monotonic_ns() % INTERVAL_NS) / 1e9)
            self._write(last=self.loop.is_closed())

    def _write(self, last: bool = False) -> None:
        with self._writing:
            if self.closed:
                return
            self.closed = last
            line = self._take_line(last)
            if last:
                self._watch.stop()
            if self._export:
                with suppress(OSError):  # with several workers, Prometheus writes files too
                    self._export(line)
            if self._file:
                self._file.append(json.dumps(line, separators=(",", ":")).encode() + b"\n")
                if last:
                    self._file.close()

    def _take_line(self, last: bool) -> Line:
        now = monotonic_ns()
        threads = self._limiter and self._limiter.statistics()
        return Line(
            at=now,
            last=last,
            exact=self._watch.exact,
            cpu_ns=process_time_ns(),
            gauges={
                "loop_lag_ms": self._watch.take_lag_ms(now),
                "in_flight": self.in_flight,
                "threads_in_use": threads.borrowed_tokens if threads else 0,
                "threads_waiting": threads.tasks_waiting if threads else 0,
                **pools.gauges(),
            },
            holders=pools.holders(),
            oldest=pools.oldest(),
            routes=pools.take_totals(),
            busy=_take(self._watch.busy),
            busy_since=self._watch.busy_since(now),
            errors=_take(self._errors),
            statuses=_take(self._statuses),
            marks=_take(self._marks),
            requests=_take(self._requests),  # last, so that no mark comes before its request
        )


def _take(items: list[T]) -> list[T]:
    """Empty a list without losing what another thread appends meanwhile."""
    taken = items[:]
    del items[: len(taken)]
    return taken


def _thread_limiter() -> Any:
    to_thread = sys.modules.get("anyio.to_thread")
    return to_thread and to_thread.current_default_thread_limiter()
