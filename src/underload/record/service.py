"""The record of a load on, or a look at, a service that is not a lab. It holds no credentials."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import BaseModel

from underload.record.observation import Observation
from underload.record.stored import Stored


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


def is_service_record(path: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError, RecursionError):  # reading it will say why
        return bool(json.loads(path.read_text("utf-8-sig")).get("kind") == "service")
    return False
