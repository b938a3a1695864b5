"""Measure one variant on a stack that has just been started for it."""

import asyncio
import gc
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from underload.lab.plan import lasting
from underload.lab.scene import Scene
from underload.observe import database, journal, machine
from underload.observe.join import observed
from underload.stack.app import journal_folder
from underload.stack.stack import Stack

Script = Callable[[Scene], Awaitable[None]]

LOG_LIMIT = 60_000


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

    seen, usage = await asyncio.gather(
        asyncio.to_thread(journal.collect, journal_folder(site)),  # mostly a wait for the workers
        asyncio.to_thread(machine.usage, stack, first_cpu, last_cpu),
    )
    start, end = scene.window or (began, ended)
    return {
        **observed(generator.attempts, seen, samples, began, ended),
        "window_s": (round(start - began, 4), round(end - began, 4)),
        "usage": usage,
        "logs": {kind: _without_middle(scene.log(kind)) for kind in stack.running},
        "commands": {kind: group[0].command_line for kind, group in stack.running.items()},
        "notes": scene.notes,
        "generator_lag_ms": generator.lag_ms,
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


def _without_middle(log: str) -> str:
    if len(log) <= LOG_LIMIT:
        return log
    head = log[: LOG_LIMIT // 2].rpartition("\n")[0]
    tail = log[-LOG_LIMIT // 2 :].partition("\n")[2]
    return f"{head}\n[…]\n{tail}"
