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
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

import uvloop

from underload.errors import UnderloadError
from underload.lab import catalog
from underload.lab.catalog import Entry
from underload.lab.measure import Script, measure
from underload.lab.plan import Planned, containers, plan, variant_of
from underload.lab.scene import Scene
from underload.load.generator import allow_many_sockets
from underload.observe import machine
from underload.paths import LABS, PACKAGE
from underload.record import Measurement
from underload.stack import programs
from underload.stack.container import keepers_in_containers
from underload.stack.keeper import Keeper
from underload.stack.service import clean_environment
from underload.stack.settings import services
from underload.stack.site import LOOPBACK, START_TIMEOUT_S, Site
from underload.stack.stack import Stack

Orders = queue.Queue[dict[str, Any]]


class Conductor:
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
        if in_docker:
            waiting = keepers_in_containers(self.site.folder, len(containers(self.planned)))
            self.stack = Stack(self.site, lambda kind: waiting[kind].pop(), seed)
        else:
            self.stack = Stack(self.site, lambda _: Keeper(), seed)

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
        while order := await asyncio.to_thread(orders.get):
            try:
                answer = getattr(scene, order["method"])(*order["args"], **order["kwargs"])
                if order["method"] == "load":  # it goes on while the learner looks
                    loads.add(asyncio.create_task(answer))
                    answer = None
                self.tell(answer=await answer if asyncio.iscoroutine(answer) else answer)
            except UnderloadError as error:
                self.tell(error=str(error))

    def tell_measured(self, planned: Planned, measured: dict[str, Any]) -> None:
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
    for line in sys.stdin:
        orders.put(json.loads(line))
    os._exit(0)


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
        work(job, output, orders)
        print(json.dumps({"finished": True}), file=output, flush=True)
    except UnderloadError as error:
        print(json.dumps({"error": str(error)}), file=output, flush=True)
    except BaseException:
        traceback.print_exc()
    os._exit(0)  # the thread that reads standard input would hold up a normal exit


if __name__ == "__main__":
    main()
