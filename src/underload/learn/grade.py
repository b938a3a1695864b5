"""The caller's end of `check` and `up`."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from underload.errors import UnderloadError
from underload.lab import catalog
from underload.lab.declare import Expect
from underload.lab.judge import check
from underload.lab.overrides import resolve
from underload.lab.plan import containers, flows, plan, variant_of
from underload.lab.session import Say, Session, conduct
from underload.learn import settings_file
from underload.learn.assignment import Assignment
from underload.learn.exercise import YOURS, target
from underload.learn.guards import finding
from underload.learn.workspace import Workspace, is_workspace
from underload.record import Check, Measurement, Record
from underload.stack.runtime import choose
from underload.stack.settings import Settings

EXAMINER = "underload.learn.examiner"
MOST_SECONDS = 900


def grade(workspace: Workspace, runtime: str | None, say: Say, progress: Say) -> Record:
    """Run a workspace under its exercise's load. The record's checks are the grade."""
    assignment, files = workspace.assignment, workspace.read()
    settings, tampered = settings_file.read(assignment, files[settings_file.NAME])
    chosen = choose(runtime, say)
    started, began = datetime.now(UTC), time.monotonic()
    job = {"lab": assignment.name, "files": files, "settings": settings, "hold": False}
    told: dict[str, Any] = {}
    progress("starting")
    with conduct(EXAMINER, job, containers([assignment.planned(settings)]), chosen, say) as session:
        while "finished" not in (message := session.receive()):
            told |= message
            if "progress" in message:
                progress(message["progress"])
    record = Record(
        lab=assignment.name,
        title=assignment.title,
        step=assignment.step,
        focus=assignment.entry.lab.focus,
        runtime=chosen,
        started=started,
        seconds=round(time.monotonic() - began, 1),
        fingerprint=hashlib.sha256(json.dumps(files).encode()).hexdigest()[:16],
        machine=told["machine"],
        files=files,
        variants=[told["variant"]] if "variant" in told else [],
    )
    checks = [Check.model_validate(each) for each in told["checks"]]
    if any(each.sent for each in record.variants):
        checks = _judge(assignment, record) + checks
    elif all(each.outcome != "fails" for each in checks):
        checks.append(finding("The load sends requests", False, "with these settings it sent none"))
    if tampered:
        evidence = f"{settings_file.NAME} may not set {', '.join(tampered)}; the check ignored that"
        checks.append(finding("The fixed settings are left alone", False, evidence))
    return record.model_copy(update={"checks": checks})


def _judge(assignment: Assignment, record: Record) -> list[Check]:
    exercise, yours = assignment.exercise, record[YOURS]
    loaded = [flow.route.name for flow in flows(assignment.entry.lab, yours.settings)]
    routes = dict.fromkeys([*loaded, *yours.routes, *exercise.served])
    served = [_served(name, share) for name in routes if (share := exercise.served.get(name, 1))]
    checks = [check(each, record) for each in (*exercise.targets, *served)]
    if wrong := yours.errors["wrong_body"]:  # however much an exercise allows to be refused
        checks.append(finding("No answer is wrong", False, f"{wrong:,} had the wrong body"))
    return checks


def _served(route: str, share: float) -> Expect:
    if share == 1:
        claim = f"Every {route} request is served: failures"
        return target(claim, lambda yours: yours.route(route).failed, at_most=0)
    return target(
        f"Enough {route} requests are served: per cent",
        lambda yours: 100 * yours.route(route).ok / yours.route(route).sent,
        at_least=100 * share,
    )


@contextmanager
def keep_up(
    what: str, variant: str | None, changes: Settings, seconds: float, runtime: str | None, say: Say
) -> Iterator[tuple[dict[str, Any], Iterator[Measurement]]]:
    """Load a workspace, or else a lab. Gives the ways in, and a measurement of each second."""
    if not 1 <= seconds <= MOST_SECONDS:
        raise UnderloadError(f"The time must be from 1 to {MOST_SECONDS} seconds, not {seconds:g}.")
    job: dict[str, Any]
    if is_workspace(Path(what)) or (what not in catalog.names() and Path(what).is_dir()):
        if variant or changes:
            raise UnderloadError(f"A workspace takes its settings from its {settings_file.NAME}.")
        workspace = Workspace.open(Path(what))
        assignment, files = workspace.assignment, workspace.read()
        settings, tampered = settings_file.read(assignment, files[settings_file.NAME])
        if tampered:
            say(f"Held fixed, and so ignored: {', '.join(tampered)}.")
        planned = assignment.planned(settings)
        job = {"lab": assignment.name, "files": files, "settings": settings}
    else:
        entry = catalog.find(what)
        overrides = resolve(entry, changes)
        planned = variant_of(plan(entry, overrides), variant)
        if not flows(entry.lab, planned.settings):
            raise UnderloadError(f"{what} ({planned.variant.name}) has no steady load to watch.")
        job = {"lab": what, "overrides": overrides, "variant": variant}
    job |= {"hold": True, "seconds": seconds}
    with conduct(EXAMINER, job, containers([planned]), choose(runtime, say), say) as session:
        yield session.receive()["answer"], _frames(session)


def _frames(session: Session) -> Iterator[Measurement]:
    while "finished" not in (message := session.receive()):
        yield Measurement.model_validate(message["variant"])
