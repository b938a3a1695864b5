"""The exercises, from a notebook."""

import sys
from pathlib import Path

from underload.api import progress_line
from underload.learn import actions, progress_report
from underload.learn import progress as history
from underload.learn.assignment import find
from underload.learn.grade import keep_up
from underload.learn.workspace import SOLUTION, Workspace, hint_heading, is_workspace
from underload.report import live, notebook
from underload.report.html.fragment import Fragment, heading, remark, stacked
from underload.stack.settings import Value


def start(lab: str, folder: str | Path) -> Fragment:
    """Copy a lab's exercise into a folder. Running the cell again leaves the folder as it is."""
    path, assignment = Path(folder).expanduser(), find(lab)
    if is_workspace(path) and (workspace := Workspace.open(path)).assignment.name == lab:
        advice = f"{folder} was started before, and your files are as you left them."
    else:
        workspace = actions.start(assignment, path, print)
        advice = f"Edit {' or '.join(workspace.read())} in {folder}."
    advice += f" Then run underload.check({str(folder)!r})."
    goal = notebook.say(assignment.exercise.goal)
    return stacked([heading(assignment.title), goal, remark(advice)])


def check(folder: str | Path, *, runtime: str | None = None) -> notebook.Run:
    """Run a workspace under load, and see what holds. Its one variant is named "yours"."""
    workspace = Workspace.open(Path(folder).expanduser())
    with progress_line(workspace.assignment.name) as status:
        return notebook.Run(actions.check(workspace, runtime, print, status))


def hint(folder: str | Path) -> Fragment:
    """Three hints in turn, then the solution."""
    number, text = actions.hint(Workspace.open(Path(folder).expanduser()), print)
    body = notebook.source(text, "solution.diff") if number == SOLUTION else notebook.say(text)
    return stacked([heading(hint_heading(number)), body])


def progress() -> Fragment:
    """What is done, and what comes next."""
    return notebook.output(progress_report.text(history.read()))


def watch(
    what: str | Path,
    variant: str | None = None,
    /,
    *,
    seconds: float = 30,
    runtime: str | None = None,
    **changes: Value,
) -> None:
    """Keep a lab or a workspace under load, and show each second of it."""
    name = str(Path(what).expanduser())
    with keep_up(name, variant, changes, seconds, runtime, print) as (ways_in, frames):
        print(live.ways_in(ways_in), flush=True)
        if "ipykernel" not in sys.modules:
            for second, frame in enumerate(frames, 1):
                print(live.line(frame, second), flush=True)
            return
        from IPython.display import Pretty, display

        view = display(Pretty(""), display_id=True)  # type: ignore[no-untyped-call]
        for second, frame in enumerate(frames, 1):
            text = live.picture(frame, second, seconds).plain
            view.update(Pretty(text))  # type: ignore[no-untyped-call]
