"""One replica of the lab's application, under the chosen ASGI server."""

import os
import shutil
import sys
from pathlib import Path

from underload.stack.keeper import Command
from underload.stack.service import Service
from underload.stack.settings import Settings, Value, section
from underload.stack.site import Site

ENTRY = "underload.stack.entry:app"
SERVER_DEFAULTS: dict[str, Settings] = {
    "uvicorn": {"no_access_log": True},
    "gunicorn": {"worker_class": "uvicorn_worker.UvicornWorker", "no_control_socket": True},
    "hypercorn": {},
    "daphne": {"verbosity": 0},
}


def unix_socket(site: Site, replica: str) -> Path:
    return site.folder / replica / "http.sock"


def journal_folder(site: Site) -> Path:
    return site.folder / "journal"


def database_pending(site: Site) -> Path:
    """While this file exists, a starting application runs none of its own code."""
    return site.folder / "database-pending"


def python_environment(site: Site, variables: Settings) -> dict[str, str]:
    """`pool_size` reaches the code as the variable POOL_SIZE. Booleans are "1" and "0"."""
    path = [*map(str, site.code), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {
        "PYTHONPATH": os.pathsep.join(path),
        "PYDANTIC_DISABLE_PLUGINS": "1",  # or each worker searches every installed package for one
        **{k.upper(): str(int(v) if isinstance(v, bool) else v) for k, v in variables.items()},
    }


class App(Service):
    def configure(self, settings: Settings) -> Command:
        server = str(settings["server"])
        self._socket = (
            unix_socket(self.site, self.name) if settings.get("socket") == "unix" else None
        )
        options = {**SERVER_DEFAULTS[server], **section(settings, server), **self._address(server)}
        # Daphne has no lifespan, so its workers never announce themselves.
        self._workers = 0 if server == "daphne" else int(options.get("workers", 1))
        self._started = self.home / "started"
        shutil.rmtree(self._started, ignore_errors=True)
        self._started.mkdir()
        unix_socket(self.site, self.name).unlink(missing_ok=True)

        argv = [sys.executable, "-m", server, *_flags(options), ENTRY]
        if "nofile" in settings:
            argv = ["sh", "-c", f'ulimit -n {int(settings["nofile"])} && exec "$@"', "sh", *argv]
        return Command(argv, self._environment(settings))

    def _address(self, server: str) -> dict[str, Value]:
        host, path = self.site.listen, self._socket
        if server == "uvicorn":
            return {"uds": str(path)} if path else {"host": host, "port": self.port}
        if server == "daphne":
            return {"unix_socket": str(path)} if path else {"bind": host, "port": self.port}
        return {"bind": f"unix:{path}" if path else f"{host}:{self.port}"}

    def _environment(self, settings: Settings) -> dict[str, str]:
        site = self.site
        variables = {
            "database_url": site.database_url(
                "pgbouncer" if settings.get("pgbouncer") else "postgres"
            ),
            "direct_database_url": site.database_url(),
            "payments_url": site.http_url("payments"),
            **section(settings, "app"),
            "underload_module": Path(str(settings["code"])).stem,
            "underload_started": str(self._started),
            "underload_pending": str(database_pending(site)),
        }
        if settings.get("probe", True):
            variables["underload_journal"] = str(journal_folder(site))
        if settings.get("aiomonitor") and self.name == "app-1":
            ports = site.ports["aiomonitor"], site.ports["aiomonitor-web"]
            variables["underload_aiomonitor"] = f"{site.listen} {ports[0]} {ports[1]}"
        return python_environment(site, variables)

    def is_ready(self) -> bool:
        if len(list(self._started.iterdir())) < self._workers:
            return False
        return self._socket.exists() if self._socket else super().is_ready()


def _flags(options: Settings) -> list[str]:
    """True is a bare flag, and False leaves the flag out."""
    return [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
        if value is not False
    ]
