"""A set of services, brought to what a variant's settings describe."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast

from underload.stack.app import App, database_pending, journal_folder
from underload.stack.keeper import Keeper
from underload.stack.nginx import Nginx
from underload.stack.payments import Payments
from underload.stack.pgbouncer import PgBouncer
from underload.stack.postgres import Postgres
from underload.stack.service import Service
from underload.stack.settings import Settings, section, services
from underload.stack.site import Site

KINDS: dict[str, Callable[[str, Site, Keeper], Service]] = {
    "postgres": Postgres,
    "pgbouncer": PgBouncer,
    "payments": Payments,
    "app": App,
    "nginx": Nginx,
}


class Stack:
    def __init__(
        self, site: Site, keeper_for: Callable[[str], Keeper], seed: Sequence[Path]
    ) -> None:
        self.site = site
        self.settings: Settings = {}
        self.running: dict[str, list[Service]] = {}
        self._keeper_for = keeper_for
        self._seed = seed
        self._is_seeded = False
        self._made: dict[str, Service] = {}

    def start(self, settings: Settings) -> None:
        """Start afresh: new processes, a new database, empty logs. The cluster is kept."""
        same_postgres = section(settings, "postgres") == section(self.settings, "postgres")
        self.stop(keep="postgres" if same_postgres and "postgres" in services(settings) else None)
        shutil.rmtree(journal_folder(self.site), ignore_errors=True)
        journal_folder(self.site).mkdir(mode=0o700)
        self.settings = settings
        for kind in services(settings):
            self.running.setdefault(kind, []).append(self._service(kind))
        for service in self._all():
            service.clear_log()
        # Importing takes an application about as long as making its database, so the two overlap.
        others = [each for each in self._all() if each.name not in ("postgres", "pgbouncer")]
        database_pending(self.site).touch()
        for service in others:
            service.launch(settings)
        if "postgres" in self.running:
            self._prepare_database()
        self._launch(self.running.get("pgbouncer", []))
        database_pending(self.site).unlink()
        for service in others:
            service.wait_until_ready()

    def restart(self, kind: str, settings: Settings | None = None) -> None:
        """Start one kind of service again, keeping the database as it is."""
        for service in self.running[kind]:
            service.stop()
        self._launch(self.running[kind], settings)

    def stop(self, keep: str | None = None) -> None:
        for service in reversed(self._all()):
            if service.name != keep:
                service.stop()
        self.running = {}

    @property
    def url(self) -> str:
        """Where the clients connect."""
        return self.site.http_url("nginx" if "nginx" in self.running else "app-1")

    @property
    def database_url(self) -> str:
        """Where the application connects."""
        return self.site.database_url("pgbouncer" if "pgbouncer" in self.running else "postgres")

    @property
    def postgres(self) -> Postgres:
        return cast(Postgres, self.running["postgres"][0])

    def _prepare_database(self) -> None:
        if not self.postgres.keeper.is_running():
            self._launch([self.postgres])
        if not self._is_seeded:
            self.postgres.seed(self._seed)
            self._is_seeded = True
        script = self.settings.get("sql")
        self.postgres.reset([self.site.code[0] / str(script)] if script else [])
        self.postgres.clear_log()

    def _launch(self, group: Sequence[Service], settings: Settings | None = None) -> None:
        for service in group:
            service.launch(settings or self.settings)
        for service in group:
            service.wait_until_ready()

    def _all(self) -> list[Service]:
        return [service for group in self.running.values() for service in group]

    def _service(self, kind: str) -> Service:
        name = f"app-{len(self.running['app']) + 1}" if kind == "app" else kind
        if name not in self._made:
            self._made[name] = KINDS[kind](name, self.site, self._keeper_for(kind))
        return self._made[name]
