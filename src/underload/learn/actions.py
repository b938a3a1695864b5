"""What a learner does, from the command line or a notebook. Each action is noted as progress."""

from dataclasses import dataclass
from pathlib import Path

from underload.errors import UnderloadError
from underload.lab.session import Say
from underload.learn import drill, progress
from underload.learn.assignment import Assignment
from underload.learn.debrief import Debrief, keep_incident
from underload.learn.drill import Drill
from underload.learn.grade import grade
from underload.learn.guess import Guess
from underload.learn.workspace import Workspace, changes
from underload.record import Record


@dataclass(frozen=True)
class Outcome:
    record: Record
    debrief: Debrief | None = None  # once a drill's fault has been named
    advice: str = ""  # what is left to do in a drill


def start(assignment: Assignment, folder: Path, say: Say) -> Workspace:
    workspace = Workspace.create(assignment, folder)
    progress.note(workspace, say, kind="start")
    return workspace


def start_drill(seed: int | None, folder: Path, say: Say) -> Workspace:
    if seed is None:
        seed = drill.fresh_seed([each.seed for each in progress.read().drills])
    return start(drill.from_seed(seed), folder, say)


def hint(workspace: Workspace, say: Say) -> tuple[int, str]:
    number, text = workspace.next_hint()
    progress.note(workspace, say, kind="hint", hint=number)
    return number, text


def check(
    workspace: Workspace, runtime: str | None, say: Say, status: Say, guess: Guess | None = None
) -> Outcome:
    task = workspace.assignment
    if guess and not isinstance(task, Drill):
        raise UnderloadError(f"Only a drill has a cause to name, and {task.name} is an exercise.")
    record = grade(workspace, runtime, say, status)
    is_fixed = record.verdict == "holds"
    outcome = Outcome(record)
    if isinstance(task, Drill):
        outcome = _judge_drill(task, workspace.folder, record, guess)
    progress.note(
        workspace,
        say,
        kind="check",
        verdict=record.verdict,
        runtime=record.runtime,
        checks=outcome.record.checks,
        diff=changes(task, record.files) if is_fixed else "",
        guess=guess.cause.name if guess else "",
        named=outcome.debrief is not None,
    )
    return outcome


def _judge_drill(task: Drill, folder: Path, record: Record, guess: Guess | None) -> Outcome:
    is_fixed = record.verdict == "holds"
    checks = [task.without_spoiler(each) for each in record.checks]
    keep_incident(task, folder, record.model_copy(update={"checks": checks}))
    naming = guess.judge(task.cause) if guess else []
    record = record.model_copy(update={"checks": checks + naming})
    if naming and all(each.outcome == "holds" for each in naming):
        advice = "Named and fixed." if is_fixed else "That is the cause. Now fix it."
        return Outcome(record, Debrief.of(task, folder, is_fixed), advice)
    advice = "The shop is well again. " * is_fixed + "Naming the cause opens the debrief."
    return Outcome(record, None, advice)
