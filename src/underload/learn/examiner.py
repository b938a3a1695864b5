"""The conductor's other two jobs: check a workspace, and keep a stack under load to be watched.

A workspace arrives as text in the job. So the learner's folder is never mounted or written to,
and an edit that is saved in mid-run changes nothing.
"""

import asyncio
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import uvloop

from underload.errors import ServiceError, UnderloadError
from underload.lab import catalog, conductor
from underload.lab.conductor import Conductor, Orders, script_of
from underload.lab.measure import measure
from underload.lab.plan import plan, variant_of
from underload.lab.scene import Scene
from underload.learn import autopsy, live
from underload.learn.assignment import APP, MIGRATION, Assignment, find
from underload.learn.guards import LimitsKept, finding
from underload.learn.trial import Trial
from underload.record import Check
from underload.stack.settings import Settings, replicas

STARTS = "The application starts"
RESERVED = "postgres.superuser_reserved_connections"


def _work(job: dict[str, Any], output: TextIO, _: Orders) -> None:
    if "files" not in job:
        entry = catalog.find(job["lab"])
        planned = variant_of(plan(entry, job["overrides"]), job["variant"])
        # A variant's script takes notes for its chapter. Here the learner does the looking.
        steady = replace(planned, variant=replace(planned.variant, script=None))
        return _keep_up(Conductor(job, output, entry, [steady]), job["seconds"])
    assignment = find(job["lab"])
    settings = job["settings"]
    folder = _unpack(assignment, job["files"])
    workers = replicas(settings) * int(settings.get(f"{settings['server']}.workers", 1))
    planned = assignment.planned(settings)
    leader = Conductor(job, output, assignment.entry, [planned], folder, 4.5 + 1.5 * workers)
    if job["hold"]:
        return _keep_up(leader, job["seconds"])
    leader.tell_machine()
    leader.tell(checks=[check.model_dump() for check in _check(leader, assignment)])


def _unpack(assignment: Assignment, files: dict[str, str]) -> Path:
    folder = Path.cwd() / "workspace"
    if "sql" in assignment.start:  # held fixed, unless the learner has a copy
        files = {MIGRATION: assignment.entry.read(str(assignment.start["sql"])), **files}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def _start(leader: Conductor, settings: Settings) -> str | None:
    """Start the stack, or say why it would not."""
    code = leader.site.code[0] / APP
    if code.exists() and (error := autopsy.syntax_error(APP, code.read_text("utf-8"))):
        return error
    try:
        leader.stack.start(settings)
    except ServiceError as failure:
        return autopsy.why_not_started(leader.stack, failure)
    return None


def _check(leader: Conductor, assignment: Assignment) -> list[Check]:
    exercise, (planned,) = assignment.exercise, leader.planned
    guards = sorted([*exercise.guards, LimitsKept()], key=lambda guard: guard.stops_the_app)
    # The guards' connections come out of the superuser's slots, not out of the learner's.
    reserved = int(planned.settings.get(RESERVED, 3)) - sum(guard.connections for guard in guards)
    if problem := _start(leader, {**planned.settings, RESERVED: max(reserved, 0)}):
        return [finding(STARTS, False, problem)]

    async def examine() -> list[Check]:
        leader.tell(progress="under load")
        trial = Trial(assignment.entry.lab, leader.stack, exercise.silence_s)
        with ExitStack() as watching:
            for guard in guards:
                watching.enter_context(guard.watch(trial))
            try:
                measured = await measure(trial, script_of(assignment.entry, planned))
            except UnderloadError as error:  # the script waited for work that never began
                return [finding("The application does its work", False, str(error))]
        leader.tell_measured(planned, measured)
        if trial.stuck:
            return [finding("The application keeps answering", False, trial.stuck)]
        trial.gauges = measured["gauges"]
        return [await guard.judge(trial) for guard in guards]

    return uvloop.run(examine())


def _keep_up(leader: Conductor, seconds: float) -> None:
    (planned,), stack = leader.planned, leader.stack
    if problem := _start(leader, {**planned.settings, "aiomonitor": True}):
        raise UnderloadError(f"The application did not start: {problem}")
    ways_in = {"url": stack.url, "aiomonitor": leader.site.ports["aiomonitor"]}
    if "postgres" in stack.running:
        ways_in["postgres"] = leader.site.database_url()
        ways_in["superuser"] = leader.site.database_url(user="postgres")
    if "pgbouncer" in stack.running:
        ways_in["console"] = leader.site.database_url("pgbouncer", name="pgbouncer")
    leader.tell(answer=ways_in)

    async def show() -> None:
        scene = Scene(leader.entry.lab, stack)
        script = script_of(leader.entry, planned) if planned.variant.script else None
        sending = asyncio.create_task(live.keep_sending(scene, script))
        async for frame in live.frames(scene, until=time.monotonic() + seconds):
            leader.tell_measured(planned, frame)
            if sending.done():
                sending.result()
        sending.cancel()

    uvloop.run(show())


if __name__ == "__main__":
    conductor.main(_work)
