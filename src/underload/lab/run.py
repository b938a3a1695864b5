"""Run a lab from start to verdict."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from underload.errors import UnderloadError
from underload.lab import catalog
from underload.lab.judge import judge
from underload.lab.overrides import resolve
from underload.lab.session import Say, open_session
from underload.record import Measurement, Record
from underload.stack.runtime import Runtime, choose
from underload.stack.settings import Settings


def run_lab(
    name: str, runtime: str | None, changes: Settings, say: Say, progress: Callable[[str], None]
) -> Record:
    """`say` gets what is worth keeping on the screen, and `progress` what is going on now."""
    entry = catalog.find(name)
    overrides = resolve(entry, changes)
    chosen = choose(runtime, say)
    fingerprint = catalog.fingerprint(name)
    started, began = datetime.now(UTC), time.monotonic()
    variants = []
    progress("starting the containers" if chosen == "docker" else "starting")
    with open_session(entry, overrides, chosen, say) as session:
        machine = session.receive()["machine"]
        while "finished" not in (message := session.receive()):
            if "progress" in message:
                progress(message["progress"])
            else:
                variants.append(Measurement.model_validate(message["variant"]))
        progress("clearing up")
    files = {str(v.settings[key]) for v in variants for key in ("code", "sql") if key in v.settings}
    record = Record(
        lab=name,
        title=entry.lab.title,
        step=entry.step,
        focus=entry.lab.focus,
        runtime=chosen,
        started=started,
        seconds=round(time.monotonic() - began, 1),
        fingerprint=fingerprint,
        machine=machine,
        overrides=overrides,
        files={file: entry.read(file) for file in sorted(files)},
        variants=variants,
    )
    return judge(entry.lab, record)


def run_or_reuse(name: str, runtime: str | None, say: Say, progress: Say) -> Record:
    """Where UNDERLOAD_RECORDS names a folder, a lab that has not changed is not run again.

    The book and the tests share that folder, so between them each lab runs once a runtime.
    """
    folder = os.environ.get("UNDERLOAD_RECORDS")
    if not folder:
        return run_lab(name, runtime, {}, say, progress)
    chosen: Runtime = choose(runtime, say)
    file = Path(folder) / f"{name}.{chosen}.json"
    with suppress(UnderloadError):
        stored = Record.read(file)
        if stored.fingerprint == catalog.fingerprint(name) and stored.verdict == "holds":
            return stored
    record = run_lab(name, chosen, {}, say, progress)
    file.parent.mkdir(parents=True, exist_ok=True)
    record.save(file)
    return record
