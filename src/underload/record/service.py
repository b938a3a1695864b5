"""The record of a load on, or a look at, a service that is not a lab. It holds no credentials."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from io import BufferedReader
from itertools import takewhile
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import orjson
from pydantic import BaseModel, TypeAdapter, ValidationError

from underload.record.observation import Observation
from underload.record.requests import Packed, Request, batches
from underload.record.stored import Stored

# The file is one JSON document with a line for each request, so it can be read in batches.
FIRST_LINE, AFTER_REQUESTS = b'{"requests":[\n', b"],\n"


class Load(BaseModel):
    """What was sent to each URL."""

    method: str
    urls: list[str]  # without the user, the password and the query's values
    header_names: list[str]
    body_bytes: int
    clients: int
    rate: float
    duration: float
    timeout: float
    abort_after: float
    keepalive: bool


class PoolUse(BaseModel):
    """One route's use of the pools. The times are means."""

    acquires: int
    wait_ms: float
    hold_ms: float | None  # None if no connection came back
    sql_ms: float | None


class Checkout(BaseModel):
    age_s: float
    route: str
    taken_at: str
    request_ended: bool


class Measured(Observation):
    """All that a diagnosis may see."""

    timed_by: Literal["client", "server"] = "client"
    signs: dict[str, int] = {}  # by their names in signs.py
    pool_use: dict[str, PoolUse] = {}  # by route
    oldest_checkout: Checkout | None = None
    late_loop_cpu: float | None = None  # CPU seconds for each second that a late loop was busy
    postgres_cpu_s: float | None = None


class ServiceRecord(Measured, Stored):
    noun: ClassVar[str] = "a record from `underload load` or `underload diagnose`"

    format: Literal[1] = 1
    kind: Literal["service"]
    started: datetime
    cores: int
    load: Load | None  # None when it only watched

    def summary(self) -> dict[str, Any]:
        """What `--json` prints: the figures, without the raw history."""
        shown = {"load", "signs", "pool_use", "oldest_checkout", "generator_lag_ms"}
        return {
            **self.figures(),
            "routes": {name: self.route(name).figures() for name in self.routes},
            "peaks": {name: self.peak(name) for name in self.gauges},
            **self.model_dump(mode="json", include=shown),
        }

    def _as_json(self) -> Iterator[bytes]:
        yield FIRST_LINE
        for number, batch in enumerate(batches(map(tuple, self.requests))):
            yield (b",\n" if number else b"") + b",\n".join(map(orjson.dumps, batch))
        yield b"\n" + AFTER_REQUESTS + self.model_dump_json(exclude={"requests"}).encode()[1:]

    @classmethod
    def _from_json(cls, file: BufferedReader) -> Self:
        if file.seekable() and file.peek().startswith(FIRST_LINE):
            with suppress(ValidationError):  # edited or damaged: reading it whole will tell which
                return cls._in_batches(file)
            file.seek(0)
        return super()._from_json(file)

    @classmethod
    def _in_batches(cls, file: BufferedReader) -> Self:
        file.readline()
        requests, parse = Packed(), TypeAdapter(list[Request]).validate_json
        for lines in batches(takewhile(AFTER_REQUESTS.__ne__, file)):
            requests.extend(parse(b"[%b]" % b"".join(lines).removesuffix(b",\n")))
        record = cls.model_validate_json(b"{" + file.read())
        record.requests = requests
        return record


def is_service_record(path: Path) -> bool:
    unreadable = (OSError, ValueError, AttributeError, RecursionError)  # reading it will say why
    with suppress(*unreadable), path.open("rb") as file:
        return file.peek().startswith(FIRST_LINE) or json.load(file).get("kind") == "service"
    return False
