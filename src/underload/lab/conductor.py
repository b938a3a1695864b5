"""The process that runs a lab: it starts the services, sends the load and takes the samples.

It is a child process locally, and the `load` container in Docker. It reads its job and any later
orders from standard input, and answers on standard output, one JSON document a line. When its
input closes it exits at once, and the warden clears up.
"""

import asyncio
import json
import os
import queue
import runpy
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, NoReturn, TextIO

import uvloop

from underload.errors import UnderloadError
from underload.lab import catalog
from underload.lab.catalog import Entry
from underload.lab.measure import Script, measure
from underload.lab.plan import Planned, containers, plan, variant_of
from underload.lab.scene import Scene
from underload.load.sockets import allow_many_sockets
from underload.observe import machine
from underload.paths import LABS, PACKAGE
from underload.record import Measurement
from underload.stack import programs
from underload.stack.container import keepers_in_containers
from underload.stack.keeper import Keeper
from underload.stack.service import clean_environment
from underload.stack.settings import services
from underload.stack.site import LOOPBACK, START_TIMEOUT_S, Site
from underload.stack.watch import WatchedStack

Orders = queue.Queue[dict[str, Any]]

WATCH_INTERVAL_S = 0.25

_speaking = threading.Lock()


class Conductor:
    current: ClassVar["Conductor | None"] = None  # a process has only one

    def __init__(
        self,
        job: dict[str, Any],
        output: TextIO,
        entry: Entry,
        planned: list[Planned],
        code: Path | None = None,
        start_timeout_s: float = START_TIMEOUT_S,
    ) -> None:
        """`code` is the folder with the application's files, if it is not the lab's own."""
        self.output = output
        self.entry = entry
        self.planned = planned
        in_docker = job["runtime"] == "docker"
        self.site = Site(
            folder=Path.cwd(),
            ports=job["ports"],
            password=job["password"],
            code=(code or self.entry.folder, LABS),
            # A published port arrives at the container's own address, not at its loopback.
            listen="0.0.0.0" if in_docker and job["hold"] else LOOPBACK,
            start_timeout_s=start_timeout_s,
        )
        seed = [LABS / "shop" / "schema.sql"]
        seed += [self.entry.folder / self.entry.lab.seed] if self.entry.lab.seed else []
        needed = len(containers(self.planned))
        waiting = keepers_in_containers(self.site.folder, needed) if in_docker else {}
        self.stack = WatchedStack(
            self.site,
            lambda kind: waiting[kind].pop() if in_docker else Keeper(),
            seed,
            is_held=bool(job["hold"]),
            is_learners=code is not None,
        )
        Conductor.current = self
        if not job["hold"]:
            threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        """End the run as soon as a service dies. A script might wait for it for ever."""
        try:
            while True:
                time.sleep(WATCH_INTERVAL_S)
                self.stack.require_alive()
        except UnderloadError as death:
            _end(self.output, error=str(death))

    def tell_machine(self) -> None:
        used = [(*services(each.settings), str(each.settings["server"])) for each in self.planned]
        kinds = dict.fromkeys(kind for group in used for kind in group)
        self.tell(machine=machine.describe(kinds).model_dump())

    def run_all(self) -> None:
        self.tell_machine()
        for number, planned in enumerate(self.planned, 1):
            self.tell(progress=f"{number}/{len(self.planned)} {planned.variant.name}")
            if reason := _unmet_requirement(planned):
                self.tell_measured(planned, {"not_run": reason})
                continue
            self.stack.start(planned.settings)
            scene = Scene(self.entry.lab, self.stack)
            script = script_of(self.entry, planned)
            self.tell_measured(planned, uvloop.run(measure(scene, script)))

    async def hold(self, name: str, orders: Orders) -> None:
        """Keep one variant running, and call the scene's methods as told."""
        planned = variant_of(self.planned, name)
        if reason := _unmet_requirement(planned):
            raise UnderloadError(f"{name} {reason}.")
        self.stack.start({**planned.settings, "aiomonitor": True})
        scene = Scene(self.entry.lab, self.stack)
        self.tell(answer=[scene.url, scene.database_url, scene.direct_database_url])
        loads = set()

        async def obey(call: int, method: str, args: list[Any], kwargs: dict[str, Any]) -> None:
            try:
                if method != "log":  # a dead service's log is worth reading
                    self.stack.require_alive()
                answer = getattr(scene, method)(*args, **kwargs)
                if method == "load":  # it goes on while the learner looks
                    loads.add(load := asyncio.create_task(answer))
                    await asyncio.sleep(0)  # a load that cannot be sent says so at once
                    answer = load.result() if load.done() else None
                self.tell(call=call, answer=await answer if asyncio.iscoroutine(answer) else answer)
            except UnderloadError as error:
                self.tell(call=call, refusal=str(error))
            except Exception:
                self.tell(call=call, refusal=traceback.format_exc())

        async with asyncio.TaskGroup() as calls:  # one that was interrupted holds up no other
            while order := await asyncio.to_thread(orders.get):
                calls.create_task(obey(**order))

    def tell_measured(self, planned: Planned, measured: dict[str, Any]) -> None:
        self.stack.require_alive()
        variant = planned.variant
        measurement = Measurement(
            name=variant.name,
            role=variant.role,
            title=variant.title,
            based_on=planned.based_on,
            series=variant.series,
            swept=variant.swept,
            settings=dict(planned.settings),
            **measured,
        )
        self.tell(variant=measurement.model_dump(mode="json"))

    def tell(self, **message: Any) -> None:
        text = json.dumps(message)
        if "answer" not in message or isinstance(message["answer"], str):
            # Records get shared, so they hold neither the password nor this machine's paths.
            for private, public in (
                (self.site.password, "…"),
                (self.site.folder, "run"),
                (LABS, "labs"),
                (PACKAGE, "underload"),
                (sys.executable, "python"),
                (sysconfig.get_path("purelib"), "site-packages"),
                (sysconfig.get_path("stdlib"), "stdlib"),
            ):
                text = text.replace(json.dumps(str(private))[1:-1], json.dumps(public)[1:-1])
        with _speaking:
            print(text, file=self.output, flush=True)


def _unmet_requirement(planned: Planned) -> str | None:
    for program, least in planned.variant.requires.items():
        if not programs.is_at_least(program, least):
            return f"needs {program} {least} or later, and this is {programs.version(program)}"
    return None


def script_of(entry: Entry, planned: Planned) -> Script:
    if planned.variant.script is None:
        return lambda scene: scene.load()
    script: Script = runpy.run_path(str(entry.folder / "script.py"))[planned.variant.script]
    return script


def _read_orders(orders: Orders) -> None:
    with suppress(ValueError):  # an empty line, or half of one, also means the end
        for line in sys.stdin:
            orders.put(json.loads(line))
    os._exit(0)


def _end(output: TextIO, **message: Any) -> NoReturn:
    with _speaking:
        with suppress(BrokenPipeError):
            print(json.dumps(message), file=output, flush=True)
        os._exit(0)  # the thread that reads standard input would hold up a normal exit


def _require_alive(wait_s: float = 0) -> None:
    if Conductor.current and Conductor.current.stack.is_up:
        time.sleep(wait_s)
        Conductor.current.stack.require_alive()


def _run_lab(job: dict[str, Any], output: TextIO, orders: Orders) -> None:
    entry = catalog.find(job["lab"])
    conductor = Conductor(job, output, entry, plan(entry, job["overrides"]))
    if job["hold"]:
        uvloop.run(conductor.hold(job["hold"], orders))
    else:
        conductor.run_all()


def main(work: Callable[[dict[str, Any], TextIO, Orders], None] = _run_lab) -> None:
    output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # a script's stray print must not end up among the answers
    environment = clean_environment()  # Docker adds the user's proxy settings to a container
    os.environ.clear()
    os.environ.update(environment)
    allow_many_sockets()

    orders = Orders()
    threading.Thread(target=_read_orders, args=(orders,), daemon=True).start()
    job = orders.get()
    try:
        try:
            work(job, output, orders)
        except Exception:
            # A service's death may be the cause, and it drops its connections before it has gone.
            _require_alive(wait_s=WATCH_INTERVAL_S)
            raise
        _require_alive()
        _end(output, finished=True)
    except UnderloadError as error:
        _end(output, error=str(error))
    except BaseException:
        _end(output, error=f"The run ended early.\n{traceback.format_exc()[-3000:].strip()}")


if __name__ == "__main__":
    main()
