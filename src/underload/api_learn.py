"""The exercises and drills, from a notebook."""

import sys
from pathlib import Path

from underload.api import progress_line
from underload.learn import actions, progress_report
from underload.learn import progress as history
from underload.learn.assignment import find, seed_of
from underload.learn.debrief import NO_RUN, Debrief
from underload.learn.drill import Drill
from underload.learn.grade import keep_up
from underload.learn.guess import Guess, choices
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


def drill(folder: str | Path, *, seed: int | None = None) -> Fragment:
    """Put an incident into a folder. Running the cell again leaves the folder as it is."""
    path = Path(folder).expanduser()
    task = Workspace.open(path).assignment if is_workspace(path) else None
    if isinstance(task, Drill) and seed in (None, seed_of(task.name)):
        advice = f"{folder} was started before, and your files are as you left them."
    else:
        workspace = actions.start_drill(seed, path, print)
        task, advice = workspace.assignment, f"You may edit {', '.join(workspace.read())}."
    advice += (
        f" See it fail with underload.check({str(folder)!r}). When you know why, add cause= and "
        "step=, from underload.causes()."
    )
    title = f"Page from on-call: {task.title} (seed {seed_of(task.name)})"
    return stacked([heading(title), notebook.say(task.exercise.goal), remark(advice)])


def causes() -> Fragment:
    """The names to choose from in a drill."""
    return notebook.table(choices())


class Checked(notebook.Run):
    """The run of a check. In a drill, the debrief follows it once the cause has been named."""

    def __init__(self, outcome: actions.Outcome) -> None:
        super().__init__(outcome.record)
        self.debrief = _debrief(outcome.debrief) if outcome.debrief else None
        self._closing = [self.debrief] if self.debrief else []
        self._closing += [remark(outcome.advice)] if outcome.advice else []

    def _repr_html_(self) -> str:
        closing = stacked(self._closing)._repr_html_() if self._closing else ""
        return super()._repr_html_() + closing

    def __repr__(self) -> str:
        return "\n\n".join([super().__repr__(), *map(repr, self._closing)])


def _debrief(debrief: Debrief) -> Fragment:
    figures = notebook.output("\n".join(debrief.evidence), "In your run, before any edit")
    return stacked(
        [
            heading(debrief.title),
            notebook.say(f"{debrief.story}\n\n**What would have told you.** {debrief.tell}"),
            figures if debrief.evidence else remark(NO_RUN),
            *([notebook.source(debrief.diff, "solution.diff")] if debrief.diff else []),
            remark(f"Read more: {debrief.chapter}"),
        ]
    )


def check(
    folder: str | Path,
    *,
    cause: str | None = None,
    step: str | None = None,
    runtime: str | None = None,
) -> Checked:
    """Run a workspace under load, and see what holds. Its one variant is named "yours".

    In a drill, `cause` and `step` say what you think is wrong.
    """
    guess = Guess.parse(cause, step)
    workspace = Workspace.open(Path(folder).expanduser())
    with progress_line(workspace.assignment.name) as status:
        return Checked(actions.check(workspace, runtime, print, status, guess))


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
