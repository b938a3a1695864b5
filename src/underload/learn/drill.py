"""A drill: the healthy shop, with the one fault that a seed picks."""

import hashlib
import re
import runpy
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property

from underload.diagnose.causes import CAUSES, Cause
from underload.errors import UnderloadError
from underload.lab.catalog import Entry
from underload.learn.assignment import APP, DRILL_NAME, Assignment
from underload.learn.fault import Fault
from underload.paths import LABS
from underload.record import Check
from underload.stack.settings import Settings

FOLDER = LABS / "drills"
FAULTY = "faulty"  # as the `code` setting: the shop's files, with the fault put in
SHORT_SEEDS = 9999
STUCK_AT = re.compile(r" It is stuck at \S+, line \d+: (.*)")


@dataclass(frozen=True)
class Drill(Assignment):
    cause: Cause
    fault: Fault

    more_commands = (
        "\nOnce you know what is wrong, say so:\n\n"
        "    underload drill --causes   # the names to choose from\n"
        "    underload check . --cause NAME --step STEP\n"
    )

    @cached_property
    def start(self) -> Settings:
        return {**self.solution, **self.fault.settings, "code": FAULTY}

    def code(self, settings: Settings) -> dict[str, str]:
        healthy = super().code(self.solution)
        if settings["code"] != FAULTY:
            return healthy
        return {name: self.fault.put_in(text) for name, text in healthy.items()}

    def without_spoiler(self, check: Check) -> Check:
        """A check names the line at which a worker is stuck. Here, only if the learner wrote it."""
        stuck = STUCK_AT.search(check.evidence)
        if stuck and stuck[1] in map(str.strip, self.code(self.start)[APP].splitlines()):
            return check.model_copy(update={"evidence": check.evidence[: stuck.start()]})
        return check


@cache
def faults() -> dict[str, Fault]:
    return dict(runpy.run_path(str(FOLDER / "faults.py"))["FAULTS"])


def cause_of(seed: int) -> str:
    """Seeds from 1 deal every fault once, then shuffle and deal again.

    The shuffle is a hash, because `random` may change between versions of Python.
    """
    deal, place = divmod(seed - 1, len(faults()))
    deck = sorted(faults(), key=lambda name: hashlib.sha256(f"{deal}:{name}".encode()).digest())
    return deck[place]


def fresh_seed(met: Collection[int]) -> int:
    """A random seed whose fault none of these seeds has, while there is such a fault."""
    wanted = faults().keys() - set(map(cause_of, met)) or faults().keys()
    while cause_of(seed := 1 + secrets.randbelow(SHORT_SEEDS)) not in wanted:
        pass
    return seed


def from_seed(seed: int) -> Drill:
    if not DRILL_NAME.fullmatch(name := f"drill-{seed}"):
        raise UnderloadError(
            f"A seed is a whole number, from 0 and of up to 20 digits: not {seed}."
        )
    entry = Entry(FOLDER)
    title = entry.lab.title  # loading the lab also makes the shop importable
    exercise = runpy.run_path(str(FOLDER / "exercise.py"))["EXERCISE"]
    cause = cause_of(int(seed))
    return Drill(name, title, None, entry, exercise, CAUSES[cause], faults()[cause])
