"""Measure a running service, under our load or its own."""

import asyncio
import os
import secrets
import signal
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeVar

import psycopg
import uvloop

from underload.errors import UnderloadError
from underload.load.generator import Generator
from underload.load.sockets import make_room
from underload.observe import database, workers
from underload.observe.follow import following
from underload.observe.join import observed
from underload.observe.journal import Journal
from underload.record import signs
from underload.record.requests import Packed, batches
from underload.record.service import ServiceRecord
from underload.service.frugal import FrugalGenerator
from underload.service.target import Target

T = TypeVar("T")

SETTLING_S = 0.3  # after a load, to see which connections do not come back
LONGEST_WATCH_S = 300
MOST_LOG_BYTES = 20_000_000

# libpq's own messages may quote a part of the URL, so only these phrases are passed on.
_REFUSALS = (
    "password authentication failed",
    "no password supplied",
    "Connection refused",
    "timeout expired",
    "does not exist",
    "not allowed",
    "no pg_hba.conf entry",
)


@dataclass(frozen=True)
class Sources:
    probe: Path | None = None
    postgres: str | None = None
    pgbouncer: str | None = None
    logs: tuple[Path, ...] = ()


def watch(sources: Sources, seconds: float) -> ServiceRecord:
    """Send nothing, and see what the service does with the traffic that it has."""
    if not 0.5 <= seconds <= LONGEST_WATCH_S:
        raise UnderloadError(f"duration must be from 0.5 to {LONGEST_WATCH_S}, not {seconds:g}.")

    def wait(_: Generator) -> tuple[float, float]:
        began = time.monotonic()
        time.sleep(seconds)
        return began, began + seconds

    return _measure(sources, None, wait)


def load(target: Target, sources: Sources) -> ServiceRecord:
    flows = target.flows()  # first, so that a refused target causes no connection of any kind
    make_room(flows)

    def send(generator: Generator) -> tuple[float, float]:
        window = uvloop.run(_with_signals_deferred(generator.run(flows)))
        time.sleep(SETTLING_S)
        return window

    return _measure(sources, target, send)


async def _with_signals_deferred(work: Awaitable[T]) -> T:
    """The command exits on these. In the middle of a request, that would end in tracebacks."""
    defer: Callable[..., object] = asyncio.get_running_loop().call_soon_threadsafe
    with ExitStack() as restoring:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if callable(usual := signal.getsignal(number)):
                signal.signal(number, partial(defer, usual))
                restoring.callback(signal.signal, number, usual)
        return await work


def _measure(
    sources: Sources, target: Target | None, act: Callable[[Generator], tuple[float, float]]
) -> ServiceRecord:
    # The journal outlives a run, so request ids must differ from one run to the next.
    generator = FrugalGenerator(id_prefix=f"{secrets.token_hex(4)}-")
    seen_signs: Counter[str] = Counter()
    with ExitStack() as instruments:
        logs = [instruments.enter_context(_at_its_end(log)) for log in sources.logs]
        files = instruments.enter_context(following(sources.probe)) if sources.probe else []
        samples = []
        for flag, url, read in (
            ("--postgres", sources.postgres, database.read_own_database),
            ("--pgbouncer", sources.pgbouncer, database.read_pgbouncer),
        ):
            if url is not None:
                samples.append(_sampled(instruments, flag, url, read, seen_signs))
        started = datetime.now(UTC)
        began, stopped = act(generator)
        ended = time.monotonic()
        for log in logs:
            seen_signs += signs.count(log.read(MOST_LOG_BYTES).decode(errors="replace"))

    journal = Journal(files, asked=round(ended * 1e9))
    fields = observed([], journal, samples, began, ended)
    del fields["error_text"]  # messages and bodies may repeat a secret
    fields["gauges"] |= fields.pop("holders")
    record = ServiceRecord(
        **fields,
        kind="service",
        started=started,
        cores=os.cpu_count() or 1,
        load=target.described() if target else None,
        timed_by="client" if target else "server",
        window_s=(0, round(stopped - began, 4)),
        generator_lag_ms=generator.lag_ms,
        pool_use=workers.pool_use(files),
        oldest_checkout=workers.oldest_checkout(files),
        late_loop_cpu=workers.late_loop_cpu(files),
    )
    if target:
        record.requests, texts = _joined(generator, journal, began)
    else:
        record.requests, texts = list(journal.stays(began, ended)), Counter(journal.error_texts())
    record.signs = dict(seen_signs | signs.in_messages(texts))
    return record


def _joined(
    generator: FrugalGenerator, journal: Journal, began: float
) -> tuple[Packed, Counter[str]]:
    """The requests with what the probe saw of them, and how many failed with each message."""
    requests, texts = Packed(), Counter[str]()
    for attempts in batches(generator.history()):
        requests.extend(observed(attempts, journal, (), began, began)["requests"])
        texts.update(each.text for each in attempts if each.cause)
    if all(worker is None for worker in requests.columns["worker"]):
        # A proxy may have replaced their ids, so they cannot be said never to have arrived.
        requests.columns["steps_ms"] = [None] * len(requests)
    return requests, texts


def _sampled(
    instruments: ExitStack,
    flag: str,
    url: str,
    read: Callable[[database.Connection], dict[str, float]],
    seen_signs: Counter[str],
) -> database.Samples:
    try:
        with database.connect(url) as connection:
            try:
                read(connection)
            except psycopg.Error:
                wanted = "an ordinary database" if flag == "--postgres" else "its console"
                raise UnderloadError(
                    f"{flag} connected, but could not read the figures. Does it name {wanted}?"
                ) from None
        return instruments.enter_context(database.sampling(url, read))
    except psycopg.OperationalError as error:
        found = signs.count(str(error))
        if full := found.keys() & {"too many connections", "max_client_conn"}:
            seen_signs.update(full)  # being turned away is the finding
            return []
        reason = next((each for each in _REFUSALS if each in str(error)), "try it with psql")
        raise UnderloadError(f"Cannot connect with the {flag} URL: {reason}.") from None
    except (psycopg.ProgrammingError, UnicodeError):
        raise UnderloadError(
            f"{flag} must look like postgresql://user@host:port/database."
        ) from None


def _at_its_end(log: Path) -> AbstractContextManager[BinaryIO]:
    if not log.is_file():
        raise UnderloadError(f"Cannot read the log {log}: it is not a plain file.")
    try:
        file = log.open("rb")
    except OSError as error:
        raise UnderloadError(f"Cannot read the log {log}: {error.strerror}.") from None
    file.seek(0, os.SEEK_END)
    return file
