"""`underload start`, `drill`, `check`, `hint`, `up` and `progress`."""

import argparse
import json
import shlex
import sys
import textwrap
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from underload.cli.labs import EXIT_STATUS, assignment, report, require_writable, status_line
from underload.errors import UnderloadError
from underload.steps import STEPS


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    starting = commands.add_parser("start", help="copy a lab's exercise into a folder of your own")
    starting.add_argument("lab", metavar="LAB")
    starting.set_defaults(command=start)

    drilling = commands.add_parser("drill", help="an incident with a hidden fault, to name and fix")
    either = drilling.add_mutually_exclusive_group(required=True)
    either.add_argument("folder", nargs="?", type=Path, metavar="DIR")
    either.add_argument("--causes", action="store_true", help="list the names to choose from")
    drilling.add_argument(
        "--seed", type=int, metavar="N", help="the same seed gives the same incident"
    )
    drilling.set_defaults(command=drill)

    checking = commands.add_parser("check", help="run your fix under load, and see what holds")
    checking.add_argument("--record", type=Path, metavar="FILE", help="save the run as JSON")
    checking.add_argument("--cause", metavar="NAME", help="in a drill: what you think is wrong")
    checking.add_argument("--step", help=f"and where: {', '.join(STEPS[:5])}")
    checking.set_defaults(command=check)

    hinting = commands.add_parser("hint", help="three hints in turn, then the solution")
    hinting.set_defaults(command=hint)

    watching = commands.add_parser("up", help="keep a lab or a workspace under load, and watch")
    watching.add_argument("what", metavar="LAB|DIR")
    watching.add_argument("--variant", help="of a lab; default: the broken one")
    watching.add_argument(
        "--set",
        action="append",
        default=[],
        type=assignment,
        metavar="NAME=VALUE",
        help="change one of a lab's settings; may be repeated",
    )
    watching.add_argument("--seconds", type=float, default=120, help="default 120, at most 900")
    watching.set_defaults(command=up)

    showing = commands.add_parser("progress", help="what is done, and what comes next")
    showing.add_argument("--html", type=Path, metavar="FILE", help="write a report to hand on")
    showing.set_defaults(command=show_progress)

    for parser in (starting, checking, hinting):
        parser.add_argument("folder", type=Path, metavar="DIR")
    for parser in (checking, watching):
        parser.add_argument(
            "--runtime", choices=("docker", "local"), help="default: docker if it can be used"
        )
    for parser in (starting, drilling, checking, hinting, showing):
        parser.add_argument("--json", action="store_true", help="print one JSON document")


def _warn(text: str) -> None:
    print(text, file=sys.stderr)


def start(arguments: argparse.Namespace) -> int:
    from underload.learn import actions
    from underload.learn.assignment import find

    workspace = actions.start(find(arguments.lab), arguments.folder, _warn)
    folder, task, files = str(workspace.folder), workspace.assignment, list(workspace.read())
    if arguments.json:
        facts = {"lab": task.name, "folder": folder, "files": files, "goal": task.exercise.goal}
        print(json.dumps(facts, indent=2))
        return 0
    print(f"{task.title}\n\n{textwrap.fill(task.exercise.goal, 80)}\n")
    print(f"Edit {' or '.join(files)} in {folder}. Then:\n  underload check {shlex.quote(folder)}")
    return 0


def drill(arguments: argparse.Namespace) -> int:
    from underload.learn import actions
    from underload.learn.assignment import seed_of

    if arguments.causes:
        return _list_causes(arguments.json)
    workspace = actions.start_drill(arguments.seed, arguments.folder, _warn)
    folder, task, files = str(workspace.folder), workspace.assignment, list(workspace.read())
    if arguments.json:
        facts = {"lab": task.name, "folder": folder, "files": files, "goal": task.exercise.goal}
        print(json.dumps({**facts, "seed": seed_of(task.name)}, indent=2))
        return 0
    there = shlex.quote(folder)
    print(
        f"Page from on-call: {task.title} (seed {seed_of(task.name)})\n\n"
        f"{textwrap.fill(task.exercise.goal, 80)}\n\n"
        f"You may edit {', '.join(files)} in {folder}.\n\n"
        f"  See it fail    underload check {there}\n"
        f"  Look inside    underload up {there}\n"
        "  The names      underload drill --causes\n"
        f"  Name it        underload check {there} --cause NAME --step STEP"
    )
    return 0


def _list_causes(as_json: bool) -> int:
    from underload.learn.guess import choices

    if as_json:
        print(json.dumps(choices(), indent=2))
        return 0
    for step, group in groupby(choices(), lambda each: each["step"]):
        print(step)
        for each in group:
            name = f"  {each['cause']:<22}"
            print(
                textwrap.fill(each["meaning"], 80, initial_indent=name, subsequent_indent=" " * 24)
            )
    return 0


def check(arguments: argparse.Namespace) -> int:
    from underload.learn import actions
    from underload.learn.guess import Guess
    from underload.learn.workspace import Workspace

    workspace = Workspace.open(arguments.folder)
    guess = Guess.parse(arguments.cause, arguments.step)
    if arguments.record:
        require_writable(arguments.record)
        _require_ours(arguments.record, '{"format":1,"lab":', "a record")
    with status_line(workspace.assignment.name) as (say, progress):
        outcome = actions.check(workspace, arguments.runtime, say, progress, guess)
    record, debrief = outcome.record, outcome.debrief
    try:
        if arguments.record:
            record.save(arguments.record)
    finally:
        if arguments.json:
            print(
                json.dumps({**record.summary(), "debrief": debrief and asdict(debrief)}, indent=2)
            )
        else:
            report(record, as_json=False)
            for part in filter(None, (debrief and debrief.text(), outcome.advice)):
                print(f"\n{part}")
    return EXIT_STATUS[record.verdict]


def _require_ours(file: Path, beginning: str, kind: str) -> None:
    """A slip such as `--record app.py` must not cost the learner a file."""
    if file.is_file():
        with file.open("rb") as existing:
            if existing.read(len(beginning)) not in (b"", beginning.encode()):
                raise UnderloadError(f"{file} exists and is not {kind}. Choose another name.")


def hint(arguments: argparse.Namespace) -> int:
    from underload.learn import actions
    from underload.learn.workspace import SOLUTION, Workspace, hint_heading

    number, text = actions.hint(Workspace.open(arguments.folder), _warn)
    is_solution = number == SOLUTION
    if arguments.json:
        print(json.dumps({"number": number, "solution": is_solution, "text": text}, indent=2))
    else:
        print(f"{hint_heading(number)}\n\n{text if is_solution else textwrap.fill(text, 80)}")
    return 0


def up(arguments: argparse.Namespace) -> int:
    from rich.console import Console
    from rich.live import Live

    from underload.learn.grade import keep_up
    from underload.report import live

    seconds, console = arguments.seconds, Console()
    _warn(f"{arguments.what}: starting. It stops after {seconds:g} s, or on Ctrl-C.")
    with keep_up(
        arguments.what, arguments.variant, dict(arguments.set), seconds, arguments.runtime, _warn
    ) as (ways_in, frames):
        print(live.ways_in(ways_in), flush=True)
        if not console.is_terminal:
            for second, frame in enumerate(frames, 1):
                print(live.line(frame, second), flush=True)
            return 0
        with Live(console=console, auto_refresh=False) as view:
            for second, frame in enumerate(frames, 1):
                view.update(live.picture(frame, second, seconds), refresh=True)
    return 0


def show_progress(arguments: argparse.Namespace) -> int:
    from underload.learn import progress, progress_report

    found = progress.read()
    if file := arguments.html:
        try:
            _require_ours(file, progress_report.PAGE_START, "a progress report")
            file.write_text(progress_report.page(found), encoding="utf-8")
        except OSError as error:
            raise UnderloadError(f"Cannot write the report to {file}: {error.strerror}.") from None
        _warn(f"Wrote {file}.")
    print(json.dumps(found.summary(), indent=2) if arguments.json else progress_report.text(found))
    return 0
