"""What a learner has done: a folder with one small file for each event.

A file appears whole, by a rename, and is never changed. So a kill loses at most the event that was
being written, and two commands at once need no lock.
"""

import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from underload.lab import catalog
from underload.learn.assignment import DRILL_NAME, has_exercise, seed_of
from underload.learn.workspace import SOLUTION, Workspace
from underload.record import Check
from underload.record.run import Verdict


class Event(BaseModel):
    format: Literal[1] = 1
    at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    kind: Literal["start", "hint", "check"]
    exercise: str
    title: str
    folder: str
    hint: int = 0
    verdict: Verdict | None = None  # of the fix alone
    runtime: str | None = None
    checks: list[Check] = []
    diff: str = ""  # the learner's change, when the check holds
    guess: str = ""  # in a drill: the cause that was named...
    named: bool = False  # ...and whether that was right, with its step if one was given


@dataclass
class Standing:
    """One exercise's events, oldest first."""

    name: str
    title: str
    core: bool = False
    events: list[Event] = field(default_factory=list)

    @property
    def passed(self) -> Event | None:
        return next((event for event in self.events if event.verdict == "holds"), None)

    @property
    def state(self) -> str:
        return "done" if self.passed else "started" if self.events else "to do"

    @property
    def checks(self) -> list[Event]:
        return [event for event in self._until_passed() if event.kind == "check"]

    @property
    def hints(self) -> int:
        return max((event.hint for event in self._until_passed()), default=0)

    @property
    def effort(self) -> str:
        """What it took. Reading the solution after passing does not count."""
        counts = [(len(self.checks), "check"), (self.hints % SOLUTION, "hint")]
        parts = [f"{n} {noun}{'s' * (n > 1)}" for n, noun in counts if n]
        return ", ".join(parts + ["saw the solution"] * (self.hints == SOLUTION))

    def _until_passed(self) -> list[Event]:
        passed = self.passed
        return [event for event in self.events if not passed or event.at <= passed.at]


class DrillStanding(Standing):
    """A drill is done when it has been both named and fixed, in either order."""

    @property
    def seed(self) -> int:
        return seed_of(self.name)

    @property
    def fixed(self) -> Event | None:
        return super().passed

    @property
    def named(self) -> Event | None:
        return next((event for event in self.events if event.named), None)

    @property
    def passed(self) -> Event | None:
        fixed, named = self.fixed, self.named
        return max(fixed, named, key=lambda event: event.at) if fixed and named else None

    @property
    def guesses(self) -> list[str]:
        """Up to the right one."""
        named = self.named
        return [e.guess for e in self.events if e.guess and (not named or e.at <= named.at)]

    @property
    def first_try(self) -> bool:
        return self.named is not None and len(self.guesses) == 1 and not self._was_shown()

    @property
    def diagnosis(self) -> str:
        tries = len(self.guesses)
        if not self.named:
            return f"not named, {tries} wrong" if tries else "not named"
        if self._was_shown():
            return "named after the solution"
        return "named at the first try" if tries == 1 else f"named at try {tries}"

    @property
    def repair(self) -> str:
        return "fixed" if self.fixed else "not fixed"

    def _was_shown(self) -> bool:
        named = self.named
        return any(e.hint == SOLUTION and (not named or e.at < named.at) for e in self.events)


@dataclass(frozen=True)
class Progress:
    standings: list[Standing]  # in the book's order, then whatever is not in the book
    drills: list[DrillStanding]  # in the order in which they were begun
    unreadable: list[Path]

    @property
    def next(self) -> Standing | None:
        """What was begun, then the core path, then the rest."""
        undone = (each for each in (*self.standings, *self.drills) if not each.passed)
        return min(undone, key=lambda each: (not each.events, not each.core), default=None)

    @property
    def tally(self) -> str:
        core = [each for each in self.standings if each.core]
        done, core_done = (sum(bool(s.passed) for s in group) for group in (self.standings, core))
        return f"{done} of {len(self.standings)} done; {core_done} of {len(core)} on the core path."

    def summary(self) -> dict[str, Any]:
        return {
            "exercises": [
                {"name": s.name, "core": s.core, "state": s.state}
                | {"checks": len(s.checks), "hints": s.hints}
                for s in self.standings
            ],
            "drills": [
                {"name": d.name, "seed": d.seed, "state": d.state, "guesses": d.guesses}
                | {"named": bool(d.named), "first_try": d.first_try, "fixed": bool(d.fixed)}
                | {"checks": len(d.checks), "hints": d.hints}
                for d in self.drills
            ],
            "next": self.next and self.next.name,
        }


def folder() -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return Path(os.environ.get("UNDERLOAD_HOME") or data / "underload") / "progress"


def note(workspace: Workspace, say: Callable[[str], None], **facts: Any) -> None:
    """Add an event. A disk that refuses it must not cost the learner the answer."""
    name, title = workspace.assignment.name, workspace.assignment.title
    # A name that is not UTF-8 cannot go into JSON.
    place = os.fsencode(workspace.folder.resolve()).decode(errors="replace")
    event = Event(exercise=name, title=title, folder=place, **facts)
    file = folder() / f"{event.at:%Y%m%dT%H%M%S}-{secrets.token_hex(6)}.json"
    draft = file.with_suffix(".draft")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("x", encoding="utf-8") as output:
            output.write(event.model_dump_json())
            output.flush()
            os.fsync(output.fileno())
        draft.replace(file)
    except OSError as error:
        say(f"Progress was not saved in {file.parent}: {error.strerror}.")


def read() -> Progress:
    events, unreadable = [], []
    for file in sorted(folder().glob("*.json")):
        try:
            events.append(Event.model_validate_json(file.read_bytes()))
        except (OSError, ValidationError):
            unreadable.append(file)
    standings = {
        entry.name: Standing(entry.name, entry.lab.title, entry.lab.core)
        for entry in catalog.everything()
        if has_exercise(entry)
    }
    for event in sorted(events, key=lambda event: event.at):
        kind = DrillStanding if DRILL_NAME.fullmatch(event.exercise) else Standing
        standings.setdefault(event.exercise, kind(event.exercise, event.title)).events.append(event)
    drills = [each for each in standings.values() if isinstance(each, DrillStanding)]
    return Progress([each for each in standings.values() if each not in drills], drills, unreadable)
