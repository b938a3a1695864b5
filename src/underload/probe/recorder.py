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
from contextlib import suppress
from itertools import count
from pathlib import Path
from time import monotonic_ns, sleep
from typing import Any, TypedDict, TypeVar

from underload.probe import pools
from underload.probe.loop import watch
from underload.probe.trace import ARRIVED, Trace

INTERVAL_NS = 100_000_000
SUFFIX = ".jsonl"

T = TypeVar("T")


class Line(TypedDict):
    at: int
    last: bool  # the worker is shutting down in good order
    exact: bool  # False where a heartbeat stands in for the selector
    gauges: dict[str, float]
    busy: list[int]  # flat pairs: start, end
    busy_since: int | None
    requests: list[tuple[int, str]]  # serial, request id
    marks: list[int]  # flat triples: serial, time, mark
    errors: list[tuple[int, str, str]]  # serial, cause, text


class Recorder:
    """Create it in the worker's own process, inside a task of the loop that it is to watch."""

    def __init__(self, folder: Path) -> None:
        self.loop = asyncio.get_running_loop()
        self.in_flight = 0
        # Process ids repeat across containers.
        path = folder / f"{os.urandom(8).hex()}{SUFFIX}"
        # Opened once, so that the journal goes on when the worker runs out of descriptors.
        self._descriptor = -1
        with suppress(OSError):  # a full disk or a lost folder costs the journal, never the service
            self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        self._pid = os.getpid()
        self._watch = watch(self.loop)
        self._limiter = _thread_limiter()
        self._serials = count(1)
        self._requests: list[tuple[int, str]] = []
        self._marks: list[int] = []
        self._errors: list[tuple[int, str, str]] = []
        self._writing = threading.Lock()
        self.closed = False
        self._write()
        threading.Thread(target=self._keep_writing, name="underload-probe", daemon=True).start()
        atexit.register(self.close)

    def begin(self, request_id: str) -> Trace:
        trace = Trace(next(self._serials), self._marks)
        self._requests.append((trace.serial, request_id))
        trace.mark(ARRIVED)
        return trace

    def failed(self, trace: Trace, cause: str, text: str) -> None:
        self._errors.append((trace.serial, cause, text))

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
            text = json.dumps(self._take_line(last), separators=(",", ":"))
            if last:
                self._watch.stop()
            with suppress(OSError):
                os.write(self._descriptor, text.encode() + b"\n")
            if last:
                with suppress(OSError):
                    os.close(self._descriptor)

    def _take_line(self, last: bool) -> Line:
        now = monotonic_ns()
        threads = self._limiter and self._limiter.statistics()
        return Line(
            at=now,
            last=last,
            exact=self._watch.exact,
            gauges={
                "loop_lag_ms": self._watch.take_lag_ms(now),
                "in_flight": self.in_flight,
                "threads_in_use": threads.borrowed_tokens if threads else 0,
                "threads_waiting": threads.tasks_waiting if threads else 0,
                **pools.gauges(),
            },
            busy=_take(self._watch.busy),
            busy_since=self._watch.busy_since(now),
            errors=_take(self._errors),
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
