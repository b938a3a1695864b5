"""Measure one variant on a stack that has just been started for it."""

import asyncio
import gc
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from underload.lab.plan import lasting
from underload.lab.scene import Scene
from underload.load.generator import Attempt
from underload.observe import database, journal, machine
from underload.record import Request
from underload.record.traffic import percentile
from underload.stack.app import journal_folder
from underload.stack.stack import Stack

Script = Callable[[Scene], Awaitable[None]]

LOG_LIMIT = 60_000
# Only with these has the application's own error reached the client. A 502 or a 504 is nginx's.
APPLICATION_FAILURES = ("http_500", "http_503", "truncated_body")


async def measure(scene: Scene, script: Script) -> dict[str, Any]:
    """Run the script under the instruments, and return the measured fields of a Measurement."""
    stack, site, generator = scene.stack, scene.stack.site, scene.generator
    if warmup := scene.settings.get("load.warmup"):
        await scene.load(lasting(scene.settings, float(warmup)))
        generator.attempts.clear()
        generator.lags_s.clear()
        scene.window = None

    with sampling(stack) as samples:
        gc.freeze()  # a full collection would stall the generator for tens of milliseconds
        first_cpu = machine.read_cpu(stack)
        began = scene.began = time.monotonic()
        await script(scene)
        ended = time.monotonic()
        last_cpu = machine.read_cpu(stack)

    seen = await asyncio.to_thread(journal.collect, journal_folder(site))
    start, end = scene.window or (began, ended)
    return {
        **observed(generator.attempts, seen, samples, began, ended),
        "window_s": (round(start - began, 4), round(end - began, 4)),
        "usage": machine.usage(stack, first_cpu, last_cpu),
        "logs": {kind: _without_middle(scene.log(kind)) for kind in stack.running},
        "commands": {kind: group[0].command_line for kind, group in stack.running.items()},
        "notes": scene.notes,
        "generator_lag_ms": round(percentile(generator.lags_s or [0], 99) * 1000, 2),
        "generator_cpu_s": last_cpu.generator_s - first_cpu.generator_s,
        "foreign_cpu": round(machine.foreign_cpu(first_cpu, last_cpu), 3),
    }


@contextmanager
def sampling(stack: Stack) -> Iterator[list[database.Samples]]:
    samplers = []
    if "postgres" in stack.running:
        url = stack.site.database_url(user="postgres", name="postgres")
        samplers.append(database.sampling(url, database.read_postgres))
    if "pgbouncer" in stack.running:
        url = stack.site.database_url("pgbouncer", name="pgbouncer")
        samplers.append(database.sampling(url, database.read_pgbouncer))
    with ExitStack() as instruments:
        yield [instruments.enter_context(sampler) for sampler in samplers]


def observed(
    attempts: Sequence[Attempt],
    seen: journal.Journal,
    samples: Iterable[database.Samples],
    began: float,
    ended: float,
) -> dict[str, Any]:
    """Join what the clients saw to what the instruments did."""
    for attempt in attempts:
        if attempt.cause in APPLICATION_FAILURES and (error := seen.error(attempt.id)):
            attempt.cause, attempt.text = error
    return {
        "requests": [_request(attempt, seen, began) for attempt in attempts],
        "error_text": _commonest_texts(attempts),
        "gauges": seen.gauges(began, ended) | _gauges(samples, began),
        "steps_caveat": seen.caveat,
    }


def _request(attempt: Attempt, seen: journal.Journal, began: float) -> Request:
    steps = seen.steps_ms(attempt.id, attempt.sent, attempt.ended)
    return Request(
        route=attempt.route,
        sent_s=round(attempt.sent - began, 4),
        ms=round((attempt.ended - attempt.sent) * 1000, 3),
        cause=attempt.cause,
        status=attempt.status,
        worker=seen.worker(attempt.id),
        steps_ms=steps and tuple(round(ms, 3) for ms in steps),
    )


def _commonest_texts(attempts: Iterable[Attempt]) -> dict[str, str]:
    texts: dict[str, Counter[str]] = defaultdict(Counter)
    for attempt in attempts:
        if attempt.cause:
            texts[attempt.cause][attempt.text] += 1
    return {cause: counts.most_common(1)[0][0] for cause, counts in texts.items()}


def _gauges(samples: Iterable[database.Samples], began: float) -> dict[str, Any]:
    gauges = defaultdict(list)
    for at, values in (sample for source in samples for sample in source):
        for name, value in values.items():
            gauges[name].append((round(max(at - began, 0), 3), value))
    return gauges


def _without_middle(log: str) -> str:
    if len(log) <= LOG_LIMIT:
        return log
    head = log[: LOG_LIMIT // 2].rpartition("\n")[0]
    tail = log[-LOG_LIMIT // 2 :].partition("\n")[2]
    return f"{head}\n[…]\n{tail}"
