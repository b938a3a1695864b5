"""The record of one run of a lab, and its file."""

import math
import os
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from underload.errors import UnderloadError, unknown
from underload.record.measurement import Measurement
from underload.record.traffic import Traffic
from underload.steps import Step

Verdict = Literal["holds", "fails", "inconclusive"]


class Machine(BaseModel):
    cores: int
    platform: str
    versions: dict[str, str]


class Check(BaseModel):
    """One expectation, judged."""

    claim: str
    outcome: Verdict | Literal["not run"]
    evidence: str


class Record(BaseModel):
    format: Literal[1] = 1
    lab: str
    title: str
    step: Step | None  # the part of the book
    focus: str | None = None  # the route whose figures tell the story; None for all traffic
    runtime: Literal["docker", "local"]
    started: datetime
    seconds: float
    fingerprint: str  # of the code that ran
    machine: Machine
    overrides: dict[str, bool | int | float | str] = {}  # not empty in a what-if run
    files: dict[str, str] = {}  # the text of each file that a `code` or `sql` setting names
    variants: list[Measurement]
    checks: list[Check] = []

    def __getitem__(self, name: str) -> Measurement:
        for variant in self.variants:
            if variant.name == name:
                return variant
        raise unknown("variant", name, [variant.name for variant in self.variants])

    @property
    def verdict(self) -> Verdict:
        outcomes = {check.outcome for check in self.checks}
        if "fails" in outcomes:
            return "fails"
        return "holds" if "holds" in outcomes and "inconclusive" not in outcomes else "inconclusive"

    def summary(self) -> dict[str, Any]:
        """What `--json` prints: the figures, without the raw history."""
        measured = [variant for variant in self.variants if not variant.not_run]
        return {
            "lab": self.lab,
            "runtime": self.runtime,
            "verdict": self.verdict,
            **self.model_dump(mode="json", include={"seconds", "machine", "overrides", "checks"}),
            "variants": [
                {
                    **variant.model_dump(include={"name", "role", "title", "settings"}),
                    **_figures(variant),
                    "routes": {name: _figures(variant.route(name)) for name in variant.routes},
                    **variant.model_dump(include={"error_text", "notes", "generator_lag_ms"}),
                }
                for variant in measured
            ],
            "not_run": {each.name: each.not_run for each in self.variants if each.not_run},
        }

    def save(self, path: Path) -> None:
        """Write the record whole or not at all."""
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            draft.write_text(self.model_dump_json(), encoding="utf-8")
            draft.replace(path)
        except OSError as error:
            raise UnderloadError(f"Cannot write the record to {path}: {error.strerror}.") from None
        finally:
            draft.unlink(missing_ok=True)

    @classmethod
    def read(cls, path: Path) -> "Record":
        try:
            return cls.model_validate_json(path.read_text("utf-8-sig"))
        except OSError as error:
            raise UnderloadError(f"Cannot read {path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise UnderloadError(f"{path} is not a run record: it is not UTF-8 text.") from None
        except ValidationError as error:
            first = error.errors()[0]
            if first["loc"] == ("format",):
                raise UnderloadError(
                    f"{path} has format {first['input']!r}, and this release reads format 1. "
                    "Upgrade fastapi-under-load to open it."
                ) from None
            place = ".".join(map(str, first["loc"])) or "the file"
            raise UnderloadError(f"{path} is not a run record: {place}: {first['msg']}.") from None


def _figures(traffic: Traffic) -> dict[str, Any]:
    steps = traffic.steps_ms
    return {
        "sent": traffic.sent,
        "ok": traffic.ok,
        "errors": dict(traffic.errors.most_common()),
        "p50_ms": _rounded(traffic.p50_ms),
        "p99_ms": _rounded(traffic.p99_ms),
        "goodput": _rounded(traffic.goodput),
        "steps_ms": steps and {step: _rounded(ms) for step, ms in steps.items()},
    }


def _rounded(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 2)
