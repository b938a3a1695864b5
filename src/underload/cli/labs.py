"""`underload list`, `run` and `show`."""

import argparse
import json
import os
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from underload.errors import UnderloadError
from underload.steps import STEP_TITLES, STEPS

if TYPE_CHECKING:
    from underload.record import Record

EXIT_STATUS = {"holds": 0, "fails": 1, "inconclusive": 3}


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    listing = commands.add_parser("list", help="list the labs in the book's order")
    listing.set_defaults(command=list_labs)

    running = commands.add_parser("run", help="run a lab: break it, fix it, measure both")
    running.add_argument("lab", metavar="LAB")
    running.add_argument(
        "--runtime", choices=("docker", "local"), help="default: docker if it can be used"
    )
    running.add_argument(
        "--set",
        action="append",
        default=[],
        type=assignment,
        metavar="NAME=VALUE",
        help="change a setting for a what-if run, as in --set workers=2; may be repeated",
    )
    running.add_argument("--record", type=Path, metavar="FILE", help="save the run as JSON")
    running.set_defaults(command=run)

    showing = commands.add_parser("show", help="show a saved run again")
    showing.add_argument("file", type=Path, metavar="FILE")
    showing.add_argument(
        "--rejudge", action="store_true", help="judge it by the lab's present expectations"
    )
    showing.set_defaults(command=show)

    for parser in (listing, running, showing):
        parser.add_argument("--json", action="store_true", help="print one JSON document")


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE, as in workers=2")
    return name, value


def list_labs(arguments: argparse.Namespace) -> int:
    from underload.lab import catalog

    entries = catalog.everything()
    if arguments.json:
        rows = [
            {"name": e.name, "step": e.step, "title": e.lab.title, "core": e.lab.core}
            for e in entries
        ]
        print(json.dumps(rows, indent=2))
        return 0
    for (part, step), group in groupby(entries, lambda entry: (entry.part, entry.step)):
        print(f"{STEPS.index(step) + 1} {STEP_TITLES[step]}" if step else part.capitalize())
        for entry in group:
            name = f"{'*' if entry.lab.core else '':>3} {entry.name:<22}"
            print(
                textwrap.fill(entry.lab.title, 80, initial_indent=name, subsequent_indent=" " * 26)
            )
    print("\n* the core path. Run one with: underload run NAME")
    return 0


@contextmanager
def status_line(name: str) -> Iterator[tuple[Callable[[str], None], Callable[[str], None]]]:
    """Two ways to speak on standard error: to stay on the screen, and to say what is going on."""
    from rich.console import Console
    from rich.text import Text

    messages = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    with messages.status("") as status:

        def progress(text: str) -> None:
            if messages.is_terminal:
                status.update(Text(f"{name}: {text}"))
            else:
                print(f"{name}: {text}", file=sys.stderr)

        try:
            yield messages.print, progress
        except SystemExit:  # SIGTERM, or SIGHUP from a terminal that may have gone
            with suppress(OSError):
                messages.print("underload: stopped by a signal.")
            raise


def run(arguments: argparse.Namespace) -> int:
    from underload.lab.run import run_lab

    if arguments.record:
        require_writable(arguments.record)
    with status_line(arguments.lab) as (say, progress):
        record = run_lab(arguments.lab, arguments.runtime, dict(arguments.set), say, progress)
    try:
        if arguments.record:
            record.save(arguments.record)
    finally:  # a full disk must not also cost the learner the report
        report(record, arguments.json)
    return EXIT_STATUS[record.verdict]


def require_writable(file: Path) -> None:
    """Checked before the run, so that no measurement is made only to be lost."""
    if file.exists() and not file.is_file():
        raise UnderloadError(f"Cannot write the record to {file}: it is not a plain file.")
    if not (file.parent.is_dir() and os.access(file.parent, os.W_OK)):
        raise UnderloadError(f"Cannot write the record: {file.parent} is not a writable folder.")


def show(arguments: argparse.Namespace) -> int:
    from underload.lab import catalog
    from underload.lab.judge import judge
    from underload.record import Record

    record = Record.read(arguments.file)
    if arguments.rejudge:
        record = judge(catalog.find(record.lab).lab, record)
    report(record, arguments.json)
    return EXIT_STATUS[record.verdict]


def report(record: "Record", as_json: bool) -> None:
    if as_json:
        print(json.dumps(record.summary(), indent=2))
        return
    from rich.console import Console

    from underload.report import terminal

    terminal.show(record, Console())
