"""A throwaway PostgreSQL cluster with one ordinary role, `shop`, that owns one database."""

import shutil
import signal
import subprocess
import time
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import psycopg
from psycopg import sql

from underload.errors import ServiceError, UnderloadError
from underload.stack import programs
from underload.stack.keeper import Command
from underload.stack.service import Service, clean_environment
from underload.stack.settings import Settings, config_text, section
from underload.stack.site import LOOPBACK

DEFAULTS: Settings = {
    "fsync": False,  # the cluster is thrown away, and a slow disk is no lab's subject
    "unix_socket_directories": "",
    # SCRAM costs each new connection milliseconds of CPU, on the cores that serve the load.
    "password_encryption": "md5",
}


class Postgres(Service):
    stop_signal = signal.SIGQUIT  # immediate, yet it frees shared memory
    refuses_root = True

    @cached_property
    def programs(self) -> Path:
        folder = programs.require("postgres").parent
        if self.owner is None or all(each.stat().st_mode & 0o001 for each in folder.parents):
            return folder
        # Installed under root's home, where the user that runs it may not go.
        install = folder.parent
        if install.name.startswith("pginstall"):
            wheel = install.parent
            for part in wheel.parent.glob(f"{wheel.name}*"):
                shutil.copytree(part, self.home / part.name)
            return self.home / wheel.name / install.name / "bin"
        raise UnderloadError(f"PostgreSQL refuses root, and only root can reach {folder}.")

    def configure(self, settings: Settings) -> Command:
        data = self.home / "data"
        if not data.exists():
            self._create_cluster(data)
        fixed: Settings = {"listen_addresses": self.site.listen, "port": self.port}
        options = {**DEFAULTS, **section(settings, "postgres"), **fixed}
        flags = [f"--{name}={config_text(value)}" for name, value in options.items()]
        return Command([str(self.programs / "postgres"), "-D", str(data), *flags])

    def _create_cluster(self, data: Path) -> None:
        password = self.write("password", self.site.password)
        initdb = [str(self.programs / "initdb"), "--no-sync", "--encoding=UTF8", "--auth=md5"]
        self._start(Command([*initdb, "--username=postgres", f"--pwfile={password}", str(data)]))
        while self.keeper.is_running():
            time.sleep(0.01)
        if not (data / "PG_VERSION").exists():
            raise self.failure("could not create its cluster")
        self.write("data/pg_hba.conf", "host all all all md5\n")
        self.clear_log()

    def is_ready(self) -> bool:
        try:
            self.connect_as_admin().close()
        except psycopg.OperationalError:
            return False
        return True

    def connect_as_admin(self) -> psycopg.Connection:
        url = self.site.database_url(user="postgres", name="postgres")
        return psycopg.connect(url, autocommit=True, connect_timeout=5)

    def seed(self, scripts: Iterable[Path]) -> None:
        """Build the template from which each variant gets a fresh database."""
        with self.connect_as_admin() as admin:
            admin.execute(sql.SQL("CREATE ROLE shop LOGIN PASSWORD {}").format(self.site.password))
            admin.execute("CREATE DATABASE seeded OWNER shop")
        self._run_scripts("seeded", scripts)

    def reset(self, scripts: Iterable[Path]) -> None:
        with self.connect_as_admin() as admin:
            admin.execute("DROP DATABASE IF EXISTS shop WITH (FORCE)")
            admin.execute("CREATE DATABASE shop OWNER shop TEMPLATE seeded")
            # A variant's SQL may have changed the role, which outlives the database.
            admin.execute("ALTER ROLE shop RESET ALL")
            admin.execute("ALTER ROLE shop CONNECTION LIMIT -1")
        self._run_scripts("shop", scripts)

    def _run_scripts(self, database: str, scripts: Iterable[Path]) -> None:
        """Through psql, which sends one statement at a time, as CREATE INDEX CONCURRENTLY needs."""
        psql = [str(self.programs / "psql"), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]
        for script in scripts:
            result = subprocess.run(
                [*psql, f"--host={LOOPBACK}", f"--port={self.port}", database, "shop"],
                input=script.read_text("utf-8-sig"),
                env=clean_environment() | {"PGPASSWORD": self.site.password},
                capture_output=True,
                encoding="utf-8",
                check=False,
            )
            if result.returncode:
                raise ServiceError(f"{script.name} failed: {result.stderr.strip()}")
