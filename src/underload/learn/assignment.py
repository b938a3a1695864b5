"""An exercise joined to its lab: the files that a learner gets, and the files that solve it."""

import re
import runpy
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from underload.errors import UnderloadError
from underload.lab import catalog
from underload.lab.catalog import Entry
from underload.lab.declare import Variant
from underload.lab.plan import Planned, plan, variant_of
from underload.learn.exercise import YOURS, Exercise
from underload.stack.settings import Settings
from underload.steps import Step

APP, MIGRATION = "app.py", "migration.sql"
EMPTY_MIGRATION = "-- Runs on a new database, before the application starts.\n"
DRILL_NAME = re.compile(r"drill-[0-9]{1,20}")


@dataclass(frozen=True)
class Assignment:
    """A learner sees `name`, `title` and `step`, but never `entry`, which may be any folder."""

    name: str
    title: str
    step: Step | None
    entry: Entry
    exercise: Exercise

    more_commands = ""  # for the end of the workspace's README

    @property
    def hints(self) -> tuple[str, str, str]:
        return self.exercise.hints or self.entry.lab.hints

    @cached_property
    def start(self) -> Settings:
        return self._settings_of(self.exercise.start)

    @cached_property
    def solution(self) -> Settings:
        fixes = (each.name for each in self.entry.lab.variants if each.role == "after")
        return self._settings_of(self.exercise.solution or next(fixes))

    def may_change(self, setting: str) -> bool:
        return any(fnmatchcase(setting, pattern) for pattern in self.exercise.may_change)

    def code(self, settings: Settings) -> dict[str, str]:
        """The lab's files that these settings name, under the names that a workspace gives them."""
        files = {APP: self.entry.read(str(settings["code"]))}
        if self.may_change("sql"):
            script = settings.get("sql")
            files[MIGRATION] = self.entry.read(str(script)) if script else EMPTY_MIGRATION
        return files

    def planned(self, settings: Settings) -> Planned:
        return Planned(
            Variant(YOURS, "your workspace", script=self.exercise.script), None, settings
        )

    def _settings_of(self, variant: str | None) -> Settings:
        declared = variant_of(plan(self.entry, {}), variant).settings
        return {k: v for k, v in {**declared, **self.exercise.changes}.items() if v is not None}


def has_exercise(entry: Entry) -> bool:
    return (entry.folder / "exercise.py").is_file()


def seed_of(drill: str) -> int:
    return int(drill.removeprefix("drill-"))


def find(name: str) -> Assignment:
    """The one place where a workspace's name for its exercise is looked up."""
    if DRILL_NAME.fullmatch(name):
        from underload.learn.drill import from_seed  # which imports this module

        return from_seed(seed_of(name))
    entry = catalog.find(name)
    if not has_exercise(entry):
        raise UnderloadError(f"{name} has no exercise. Try `underload run {name}`.")
    title = entry.lab.title  # loading the lab also makes the shop importable
    exercise = runpy.run_path(str(entry.folder / "exercise.py"))["EXERCISE"]
    return Assignment(name, title, entry.step, entry, exercise)
