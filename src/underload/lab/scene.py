"""A running variant, as a lab's script sees it."""

import asyncio
import shutil
import time
from typing import Any

from underload.errors import unknown
from underload.lab.declare import Changes, Lab
from underload.lab.plan import flows
from underload.load.flow import Route
from underload.load.generator import Attempt, Generator
from underload.observe import database, monitor
from underload.stack.keeper import Process
from underload.stack.service import Service, clean_environment
from underload.stack.settings import Settings
from underload.stack.stack import Stack

COMMAND_TIMEOUT_S = 30


class Scene:
    """Scripts run beside the load generator, on its loop and inside the lab's network."""

    def __init__(self, lab: Lab, stack: Stack) -> None:
        self.lab = lab
        self.stack = stack
        self.settings = stack.settings
        self.url = stack.url
        self.database_url = stack.database_url  # through PgBouncer, if there is one
        self.direct_database_url = stack.site.database_url()
        self.generator = Generator(stack.url)
        self.notes: dict[str, Any] = {}  # text, numbers and tables (lists of dicts), for the record
        self.began = time.monotonic()
        self.window: tuple[float, float] | None = None

    def now(self) -> float:
        """Seconds on the record's time axis."""
        return time.monotonic() - self.began

    async def load(self, changes: Changes | None = None) -> None:
        """Send the declared load. Several calls add up to one window."""
        settings = self._changed(changes)
        drain = settings.get("load.drain")
        if declared := flows(self.lab, settings):
            start, end = await self.generator.run(declared, None if drain is None else float(drain))
            first, last = self.window or (start, end)
            self.window = (min(first, start), max(last, end))

    async def send(self, route: Route, timeout: float = 5, abort_after: float = 0) -> Attempt:
        """Send one request on a new connection. It is counted with the rest."""
        async with self.generator.session() as session:
            return await self.generator.send(session, route, timeout, abort_after)

    async def sql(self, statement: str, *, admin: bool = False) -> list[dict[str, Any]]:
        """Run SQL straight on PostgreSQL, as `shop` or as the superuser."""
        url = self.stack.site.database_url(user="postgres" if admin else "shop")
        return await asyncio.to_thread(database.query, url, statement)

    async def pgbouncer(self, command: str) -> list[dict[str, Any]]:
        url = self.stack.site.database_url("pgbouncer", name="pgbouncer")
        return await asyncio.to_thread(database.query, url, command)

    async def psql(self, statement: str, *, admin: bool = False, via: str = "postgres") -> str:
        """psql's own output, errors included. `via` may also be "pgbouncer" or "console"."""
        self._services("postgres" if via == "postgres" else "pgbouncer")
        url = self.stack.site.database_url(
            "pgbouncer" if via == "console" else via,
            user="postgres" if admin else "shop",
            name="pgbouncer" if via == "console" else "shop",
        ).replace(f":{self.stack.site.password}", "")  # a command line is public
        psql = str(self.stack.postgres.programs / "psql")
        return await self.run(psql, "--no-psqlrc", f"--command={statement}", url)

    async def run(self, *argv: str) -> str:
        """Run a program inside the lab's network, and return all that it printed."""
        if shutil.which(argv[0]) is None:
            return f"({argv[0]} is not installed here)"
        process = await asyncio.create_subprocess_exec(
            *argv,
            env=clean_environment() | {"PGPASSWORD": self.stack.site.password},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        try:
            output, _ = await asyncio.wait_for(process.communicate(), COMMAND_TIMEOUT_S)
        except TimeoutError:
            process.kill()
            return f"(stopped after {COMMAND_TIMEOUT_S} s)"
        return output.decode(errors="replace").rstrip()

    async def aiomonitor(self, command: str) -> str:
        return await monitor.ask(self.stack.site.ports["aiomonitor"], command)

    def log(self, service: str) -> str:
        return "".join(each.log() for each in self._services(service))

    def processes(self, service: str) -> list[Process]:
        """Each process's title, CPU time and memory."""
        return [found for each in self._services(service) for found in each.keeper.processes()]

    def signal(self, service: str, number: int) -> None:
        """Signal the service's main process, in every replica."""
        for each in self._services(service):
            each.keeper.signal(number)

    async def stop(self, service: str, number: int) -> None:
        """Stop a service with this signal, and wait until it has gone."""
        for each in self._services(service):
            await asyncio.to_thread(each.stop, number)

    async def restart(self, service: str, changes: Changes | None = None) -> None:
        """Start a service again, on the same data. Raises ServiceError if it will not start."""
        self._services(service)
        await asyncio.to_thread(self.stack.restart, service, self._changed(changes))

    def _changed(self, changes: Changes | None) -> Settings:
        return {k: v for k, v in {**self.settings, **(changes or {})}.items() if v is not None}

    def _services(self, kind: str) -> list[Service]:
        if kind not in self.stack.running:
            raise unknown("service in this stack", kind, self.stack.running)
        return self.stack.running[kind]
