"""What a learner does, from the command line or a notebook. Each action is noted as progress."""

from pathlib import Path

from underload.lab.session import Say
from underload.learn import progress
from underload.learn.assignment import Assignment
from underload.learn.grade import grade
from underload.learn.workspace import Workspace, changes
from underload.record import Record


def start(assignment: Assignment, folder: Path, say: Say) -> Workspace:
    workspace = Workspace.create(assignment, folder)
    progress.note(workspace, say, kind="start")
    return workspace


def hint(workspace: Workspace, say: Say) -> tuple[int, str]:
    number, text = workspace.next_hint()
    progress.note(workspace, say, kind="hint", hint=number)
    return number, text


def check(workspace: Workspace, runtime: str | None, say: Say, status: Say) -> Record:
    record = grade(workspace, runtime, say, status)
    progress.note(
        workspace,
        say,
        kind="check",
        verdict=record.verdict,
        runtime=record.runtime,
        checks=record.checks,
        diff=changes(workspace.assignment, record.files) if record.verdict == "holds" else "",
    )
    return record
