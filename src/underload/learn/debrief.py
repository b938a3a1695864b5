"""What a drill's fault was, and the evidence that would have told."""

import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from underload.errors import UnderloadError
from underload.learn.drill import Drill
from underload.learn.exercise import YOURS
from underload.learn.workspace import MARKER, changes, editable_files
from underload.record import Measurement, Record
from underload.report import words
from underload.report.gauges import gauge
from underload.steps import STEP_TITLES, Step

INCIDENT = MARKER.with_name("incident.json")
MOST_ERRORS = 2
NO_RUN = "No check ran the shop as you were given it, so there are no figures of your own to show."


def keep_incident(drill: Drill, folder: Path, record: Record) -> None:
    """Keep a run of the untouched shop. By the time of the debrief, the fault may be gone."""
    if record.variants and not changes(drill, record.files):
        with suppress(UnderloadError, OSError):  # the debrief can do without
            record.save(folder / INCIDENT)


@dataclass(frozen=True)
class Debrief:
    cause: str
    step: Step
    story: str
    tell: str
    evidence: list[str]  # from the learner's own run of the untouched shop
    chapter: str
    diff: str  # one fix, once the learner has found their own

    @classmethod
    def of(cls, drill: Drill, folder: Path, is_fixed: bool) -> Self:
        cause, fault, evidence = drill.cause, drill.fault, []
        with suppress(UnderloadError):
            evidence = list(_evidence(Record.read(folder / INCIDENT)[YOURS], fault.gauges))
        diff = changes(drill, editable_files(drill, drill.solution)) if is_fixed else ""
        chapter = f"book/{cause.chapter}.md"
        return cls(cause.name, cause.step, fault.story, fault.tell, evidence, chapter, diff)

    @property
    def title(self) -> str:
        return f"Debrief: {self.cause} ({STEP_TITLES[self.step]})"

    def text(self) -> str:
        figures = (
            textwrap.fill(line, 80, initial_indent="  ", subsequent_indent="    ")
            for line in self.evidence
        )
        parts = [
            self.title,
            textwrap.fill(self.story, 80),
            textwrap.fill(f"What would have told you: {self.tell}", 80),
            "\n".join(["In your run, before any edit:", *figures])
            if self.evidence
            else textwrap.fill(NO_RUN, 80),
            *([f"One fix:\n{self.diff}"] if self.diff else []),
            f"Read more: {self.chapter}",
        ]
        return words.clean("\n\n".join(parts))


def _evidence(run: Measurement, gauges: tuple[str, ...]) -> Iterator[str]:
    yield f"{run.failed:,} of {words.count(run.sent, 'request')} failed."
    for cause, amount in run.errors.most_common(MOST_ERRORS):
        message = run.error_text[cause].partition("\n")[0].partition(" (Background on")[0]
        yield f"{amount:,} {cause}: {message}"
    if step := run.largest_step:
        yield f"Largest share of the time: {STEP_TITLES[step]}, {words.share(run.share(step))}."
    for name in gauges:
        if name in run.gauges:
            shown = gauge(name)
            mean, peak = shown.reading(run.mean(name)), shown.reading(run.peak(name))
            yield f"{shown.title}: {mean} on average, {peak} at most."
