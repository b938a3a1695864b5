"""Read what the probe wrote in each worker, and answer questions about requests and gauges."""

import json
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Literal, NamedTuple

from underload.observe.split import CONNECTION, LOOP, BusyLoop, Mark, split
from underload.probe.journal_file import SUFFIX
from underload.probe.recorder import INTERVAL_NS, Line
from underload.probe.trace import ANSWERED, ARRIVED
from underload.record import Request
from underload.steps import STEPS

PATIENCE_S = 0.5  # for a worker's next line
SATURATED = 0.5  # the share of a load spent in stalls, from which they can hide another fault

_WORST_OF_WORKERS = ("loop_lag_ms", "oldest_checkout_s")  # the other gauges add up

Group = Literal["gauges", "holders"]


class _Worker:
    """One worker's lines, joined up."""

    def __init__(self, lines: Sequence[Line], asked: int) -> None:
        self.lines = lines
        final = lines[-1]
        self.first_at, self.last_at = lines[0]["at"], final["at"]
        self.lost = not _is_complete(lines, asked)
        # A killed worker lived on for up to an interval; its clients hear of it a little later.
        self.known_until = self.last_at + 2 * INTERVAL_NS

        self.marks: dict[int, list[Mark]] = defaultdict(list)
        self.errors: dict[int, tuple[str, str]] = {}
        busy: list[tuple[int, int]] = []
        for line in lines:
            flat = line["marks"]
            for serial, at, what in zip(flat[::3], flat[1::3], flat[2::3], strict=True):
                self.marks[serial].append((at, what))
            self.errors.update((serial, (cause, text)) for serial, cause, text in line["errors"])
            busy += zip(line["busy"][::2], line["busy"][1::2], strict=True)
        if final["busy_since"] is not None:
            busy.append((final["busy_since"], self.known_until if self.lost else self.last_at))
        self.loop = BusyLoop(busy)
        for marks in self.marks.values():
            marks.sort(key=itemgetter(0))  # a turn on the loop is noted only when it ends

    def stalled_share(self) -> float:
        """The part of the time from its first request with an id to its last that was stalls."""
        named = (serial for line in self.lines for serial, name in line["requests"] if name)
        traced = [self.marks[serial] for serial in named if serial in self.marks]
        if not traced:
            return 0
        start = min(marks[0][0] for marks in traced)
        end = max(marks[-1][0] if _answered(marks) else self.last_at for marks in traced)
        return self.loop.stalled(start, end) / (end - start) if end > start else 0

    def gauges_at(self, tick: int, group: Group) -> dict[str, float]:
        """The sample for one tenth of a second on the clock. Empty outside the worker's life."""
        start, end = tick * INTERVAL_NS, (tick + 1) * INTERVAL_NS
        if end <= self.first_at or self.last_at < start:
            return {}
        first, beyond = (bisect_left(self.lines, at, key=itemgetter("at")) for at in (start, end))
        if group == "holders":
            return self.lines[first if first < beyond else first - 1][group]
        if first < beyond:
            lag = max(line["gauges"]["loop_lag_ms"] for line in self.lines[first:beyond])
            return {**self.lines[first]["gauges"], "loop_lag_ms": lag}
        # C code that keeps the GIL stops the probe's thread too. The next line has the stall.
        later = self.lines[first]
        lag = max(later["gauges"]["loop_lag_ms"] - (later["at"] - start) / 1e6, 0)
        return {**self.lines[first - 1]["gauges"], "loop_lag_ms": lag}


class _Visit(NamedTuple):
    """A request's stay in one worker."""

    arrived: int
    worker: int
    serial: int


class Journal:
    """All workers' journals. Its methods take times from `time.monotonic()`."""

    def __init__(self, files: Iterable[Sequence[Line]] = (), asked: int = 0) -> None:
        workers = (_Worker(lines, asked) for lines in files if lines)
        self._workers = sorted(workers, key=lambda worker: worker.first_at)
        visits = (
            (_Visit(worker.marks[serial][0][0], number, serial), request_id)
            for number, worker in enumerate(self._workers)
            for line in worker.lines
            for serial, request_id in line["requests"]
            if request_id and serial in worker.marks
        )
        # Where a proxy tried again, the last attempt is the one that the client heard from.
        self._visits = {request_id: visit for visit, request_id in sorted(visits)}
        self.caveat = self._caveat()

    def worker(self, request_id: str) -> int | None:
        """Which worker took the request. They are numbered from 0, in the order they started."""
        visit = self._visits.get(request_id)
        return visit.worker if visit else None

    def error(self, request_id: str) -> tuple[str, str] | None:
        """The cause and text of the server's failure, even one after the client had given up."""
        visit = self._visits.get(request_id)
        return self._workers[visit.worker].errors.get(visit.serial) if visit else None

    def steps_ms(self, request_id: str, sent: float, ended: float) -> tuple[float, ...] | None:
        """The time at each of STEPS, adding up to `ended - sent`. None if it cannot be told."""
        start, end = _ns(sent), _ns(ended)
        visit = self._visits.get(request_id)
        spent = self._followed(visit, start, end) if visit else self._never_arrived(start, end)
        return tuple([ns / 1e6 for ns in spent]) if spent else None

    def gauges(
        self, start: float, end: float, group: Group = "gauges"
    ) -> dict[str, list[tuple[float, float]]]:
        """Each gauge over all workers, every 100 ms, as (seconds since `start`, value)."""
        series: dict[str, list[tuple[float, float]]] = defaultdict(list)
        first_tick = round(_ns(start) / INTERVAL_NS)
        for step in range(_ns(end - start) // INTERVAL_NS + 1):
            samples = [
                found for w in self._workers if (found := w.gauges_at(first_tick + step, group))
            ]
            for name in samples[0] if samples else ():
                values = [sample[name] for sample in samples]
                value = max(values) if name in _WORST_OF_WORKERS else sum(values)
                series[name].append((step * INTERVAL_NS / 1e9, round(value, 3)))
        return dict(series)

    def stays(self, start: float, end: float) -> Iterator[Request]:
        """Whatever arrived in this time, as the server saw it: from arrival to answer."""
        first, last = _ns(start), _ns(end)
        for number, worker in enumerate(self._workers):
            statuses = dict(pair for line in worker.lines for pair in line["statuses"])
            for serial, marks in worker.marks.items():
                arrived = next((at for at, what in marks if what == ARRIVED), None)
                if arrived is None or not first <= arrived < last:
                    continue
                answered = next((at for at, what in marks if what == ANSWERED), None)
                status = statuses.get(serial)
                cause = status and f"http_{status}"
                if serial in worker.errors:
                    cause = worker.errors[serial][0]
                if answered is None or answered > last:
                    answered, cause = last, "unfinished"
                spent = split(marks, worker.loop, arrived, answered)
                steps_ms = tuple(round(ns / 1e6, 3) for ns in spent)
                sent_s, ms = round((arrived - first) / 1e9, 4), round((answered - arrived) / 1e6, 3)
                yield Request("all", sent_s, ms, cause or None, status, number, steps_ms)

    def error_texts(self) -> Iterator[str]:
        return (text for worker in self._workers for _, text in worker.errors.values())

    def _followed(self, visit: _Visit, sent: int, ended: int) -> list[int] | None:
        worker = self._workers[visit.worker]
        marks = worker.marks[visit.serial]
        if ended > worker.known_until and not _answered(marks):
            return None
        return split(marks, worker.loop, sent, ended)

    def _never_arrived(self, sent: int, ended: int) -> list[int] | None:
        if not self._workers:
            return None
        if any(w.lost and w.last_at <= sent <= w.last_at + INTERVAL_NS for w in self._workers):
            return None  # it may have arrived in the interval that was lost
        # Any loop that was free could have accepted it, so the least stalled one counts.
        alive = (w for w in self._workers if w.first_at < ended and sent < w.last_at)
        spent = [0] * len(STEPS)
        spent[LOOP] = min((worker.loop.stalled(sent, ended) for worker in alive), default=0)
        spent[CONNECTION] = ended - sent - spent[LOOP]
        return spent

    def _caveat(self) -> str | None:
        gaps = []
        if lost := sum(worker.lost for worker in self._workers):
            who = "a worker" if lost == 1 else f"{lost} workers"
            gaps.append(f"{who} died or froze, so the last moments there were not recorded")
        if not all(worker.lines[0]["exact"] for worker in self._workers):
            gaps.append(
                "on uvloop only a heartbeat watches the loop, so short blocks show under "
                "other steps and a handler's own long block shows under the loop"
            )
        share = max((worker.stalled_share() for worker in self._workers), default=0)
        if share >= SATURATED:
            gaps.append(
                f"an event loop had no rest for {share:.0%} of the load, "
                "which would hide a second fault at another step"
            )
        sentence = "; ".join(gaps)
        return f"{sentence[0].upper()}{sentence[1:]}." if gaps else None


def collect(folder: Path) -> Journal:
    """Everything up to now, unfinished requests included. Blocks until each worker's next line."""
    asked = time.monotonic_ns()
    deadline = time.monotonic() + PATIENCE_S
    files = [_File(path) for path in folder.glob(f"*{SUFFIX}")]
    awaited = files
    while awaited:
        out_of_time = time.monotonic() > deadline
        for file in awaited:
            file.read_on()
        awaited = [file for file in awaited if not _is_complete(file.lines, asked)]
        if out_of_time:
            break
        time.sleep(0.01 if awaited else 0)
    return Journal([file.lines for file in files], asked)


class Tail:
    """The journals' recent past, for a view that is redrawn while they grow."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[Path, _File] = {}

    def since(self, moment: float) -> Journal:
        """What came before `moment` is forgotten for good."""
        for path in self._folder.glob(f"*{SUFFIX}"):
            file = self._files.setdefault(path, _File(path))
            file.read_on()
            del file.lines[: max(bisect_left(file.lines, _ns(moment), key=itemgetter("at")) - 1, 0)]
        return Journal([file.lines for file in self._files.values()])


class _File:
    """A file that may still be growing."""

    def __init__(self, path: Path) -> None:
        self.lines: list[Line] = []
        self._path = path
        self._offset = 0

    def read_on(self) -> None:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            for text in file:
                if not text.endswith(b"\n"):  # still being written, or torn by a kill
                    return
                self._offset += len(text)
                try:
                    self.lines.append(json.loads(text))
                except ValueError:  # torn by a full disk, and then written after
                    continue


def _is_complete(lines: Sequence[Line], asked: int) -> bool:
    return bool(lines) and (lines[-1]["last"] or lines[-1]["at"] >= asked)


def _answered(marks: Sequence[Mark]) -> bool:
    return any(what == ANSWERED for _, what in reversed(marks))


def _ns(seconds: float) -> int:
    return round(seconds * 1e9)
