"""Measure a running service, under our load or its own."""

import asyncio
import os
import secrets
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import psycopg

from underload.errors import UnderloadError
from underload.load.generator import Generator
from underload.observe import database, workers
from underload.observe.follow import following
from underload.observe.join import observed
from underload.observe.journal import Journal
from underload.record import signs
from underload.record.service import ServiceRecord
from underload.service.target import Target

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

    def send(generator: Generator) -> tuple[float, float]:
        window = asyncio.run(generator.run(flows))
        time.sleep(SETTLING_S)
        return window

    return _measure(sources, target, send)


def _measure(
    sources: Sources, target: Target | None, act: Callable[[Generator], tuple[float, float]]
) -> ServiceRecord:
    # The journal outlives a run, so request ids must differ from one run to the next.
    generator = Generator("", id_prefix=f"{secrets.token_hex(4)}-")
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
    fields = observed(generator.attempts, journal, samples, began, ended)
    del fields["error_text"]  # messages and bodies may repeat a secret
    fields["gauges"] |= fields.pop("holders")
    if target:
        # With no status, the text is of the generator's own trouble.
        texts = Counter(each.text for each in generator.attempts if each.cause and each.status)
        if all(request.worker is None for request in fields["requests"]):
            # A proxy may have replaced their ids, so they cannot be said never to have arrived.
            fields["requests"] = [each._replace(steps_ms=None) for each in fields["requests"]]
    else:
        fields["requests"] = list(journal.stays(began, ended))
        texts = Counter(journal.error_texts())
    return ServiceRecord(
        **fields,
        kind="service",
        started=started,
        cores=os.cpu_count() or 1,
        load=target.described() if target else None,
        timed_by="client" if target else "server",
        window_s=(0, round(stopped - began, 4)),
        generator_lag_ms=generator.lag_ms,
        signs=seen_signs | signs.in_messages(texts),
        pool_use=workers.pool_use(files),
        oldest_checkout=workers.oldest_checkout(files),
        late_loop_cpu=workers.late_loop_cpu(files),
    )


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
