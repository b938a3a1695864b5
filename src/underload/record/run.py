"""The record of one run of a lab, and its file."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from underload.errors import unknown
from underload.record.measurement import Measurement
from underload.record.stored import Stored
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


class Record(Stored):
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
                    **variant.figures(),
                    "routes": {name: variant.route(name).figures() for name in variant.routes},
                    **variant.model_dump(include={"error_text", "notes", "generator_lag_ms"}),
                }
                for variant in measured
            ],
            "not_run": {each.name: each.not_run for each in self.variants if each.not_run},
        }
