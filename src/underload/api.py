"""What a chapter calls. These block, so they work whether or not an event loop is running."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin

from underload import questions
from underload.errors import UnderloadError
from underload.lab import catalog
from underload.lab.held import HeldStack
from underload.lab.plan import plan, variant_of
from underload.lab.run import run_lab, run_or_reuse
from underload.record import Record
from underload.report import notebook
from underload.report.html.fragment import Fragment, stacked
from underload.report.html.quiz import question
from underload.stack.settings import Value


def run(lab: str, /, *, runtime: str | None = None, **changes: Value) -> notebook.Run:
    """Run every variant of a lab. Keywords change settings, as in `run(lab, workers=2)`."""
    with progress_line(lab) as progress:
        if changes:
            return notebook.Run(run_lab(lab, runtime, changes, print, progress))
        record = run_or_reuse(lab, runtime, print, progress)
    if record.verdict == "fails" and _is_building_the_book():
        failed = [f"{c.claim}: {c.evidence}" for c in record.checks if c.outcome == "fails"]
        raise UnderloadError("\n".join([f"{lab} does not do what its chapter says.", *failed]))
    return notebook.Run(record)


def up(
    lab: str, variant: str | None = None, /, *, runtime: str | None = None, **changes: Value
) -> HeldStack:
    """Start one variant's stack, by default the broken one, and hold it open."""
    return HeldStack(lab, variant, runtime, changes)


def open_record(file: str | Path) -> notebook.Run:
    """Open what `underload run --record` saved."""
    return notebook.Run(Record.read(Path(file)))


def code(lab: str, filename: str = "broken.py", *only: str) -> object:
    """Show one of a lab's files, or only the named top-level definitions in it."""
    return notebook.source(catalog.find(lab).read(filename), filename, only=list(only) or None)


def settings(lab: str, variant: str | None = None, *only: str) -> object:
    """Show a variant's settings, by default the broken one's, or only those named."""
    found = variant_of(plan(catalog.find(lab), {}), variant).settings
    return notebook.settings_table({key: found[key] for key in only or found})


def predict(name: str, number: int = 1) -> Fragment:
    """Ask one of the questions in labs/questions/NAME.toml, counting from 1."""
    asked = questions.read(name)
    if number not in range(1, len(asked) + 1):
        raise UnderloadError(f"{name} has no question {number!r}. Its last is {len(asked)}.")
    return question(asked[number - 1], "Predict", _address_of)


def quiz(name: str) -> Fragment:
    """Ask every question in labs/questions/NAME.toml."""
    asked = questions.read(name)
    return stacked(
        question(each, f"Question {number} of {len(asked)}", _address_of)
        for number, each in enumerate(asked, 1)
    )


def _address_of(page: str) -> str | None:
    """A downloaded notebook has no pages beside it, so its first cell says where it came from."""
    built = page.removesuffix(".md") + ".html"
    if (published := os.environ.get("UNDERLOAD_PAGE_URL")) is not None:
        return urljoin(published, built) if published else None
    return built if _is_building_the_book() else page


def _is_building_the_book() -> bool:
    return "UNDERLOAD_RECORDS" in os.environ


@contextmanager
def progress_line(lab: str) -> Iterator[Callable[[str], None]]:
    """In a live notebook, one line that is rewritten and then blanked."""
    if "ipykernel" not in sys.modules or _is_building_the_book():
        yield lambda _: None
        return
    from IPython.display import Pretty, display

    line = display(Pretty(""), display_id=True)  # type: ignore[no-untyped-call]
    try:
        yield lambda text: line.update(Pretty(f"{lab}: {text}…"))  # type: ignore[no-untyped-call]
    finally:
        line.update(Pretty(""))  # type: ignore[no-untyped-call]
