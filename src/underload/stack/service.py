"""What every service has in common: a home, a log, a start and a stop."""

import os
import pwd
import shlex
import signal
import socket
import time
from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path

from underload.errors import ServiceError
from underload.stack.keeper import Command, Keeper
from underload.stack.settings import Settings
from underload.stack.site import LOOPBACK, Site

LOG_LINES_IN_ERROR = 15
INHERITED_VARIABLES = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "PYTHONPYCACHEPREFIX")


def clean_environment() -> dict[str, str]:
    """An allow-list, so that the learner's DATABASE_URL, PG* and proxies reach no service."""
    inherited = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
    return inherited | {"LC_ALL": "C", "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"}


class Service(ABC):
    stop_signal = signal.SIGKILL  # a graceful stop after overload takes seconds
    refuses_root = False

    def __init__(self, name: str, site: Site, keeper: Keeper) -> None:
        self.name = name
        self.site = site
        self.keeper = keeper
        self.port = site.ports[name]
        self.home = site.folder / name
        self.log_file = site.folder / f"{name}.log"
        self.command_line = ""
        self.owner: tuple[int, int] | None = None
        self.home.mkdir(mode=0o700)
        self.log_file.touch(mode=0o600)
        if self.refuses_root and os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.owner = (nobody.pw_uid, nobody.pw_gid)
            os.chown(self.home, *self.owner)

    @abstractmethod
    def configure(self, settings: Settings) -> Command:
        """Write the service's files, and return the command that runs it."""

    def is_ready(self) -> bool:
        with socket.socket() as knock:
            knock.settimeout(1)
            return knock.connect_ex((LOOPBACK, self.port)) == 0

    def launch(self, settings: Settings) -> None:
        self.site.require_free(self.name)
        command = self.configure(settings)
        self.command_line = shlex.join(command.argv)
        self._start(command)

    def _start(self, command: Command) -> None:
        env = clean_environment() | {"HOME": str(self.home), "TMPDIR": str(self.home)} | command.env
        self.keeper.start(replace(command, env=env, owner=self.owner), self.home, self.log_file)

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + self.site.start_timeout_s
        while not self.is_ready():
            if not self.keeper.is_running():
                raise self.failure("would not start")
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready after {self.site.start_timeout_s:g} s")
            time.sleep(0.01)

    def stop(self, number: int | None = None) -> None:
        self.keeper.stop(number or self.stop_signal)

    def write(self, name: str, text: str) -> Path:
        file = self.home / name
        file.write_text(text, encoding="utf-8")
        if self.owner:
            os.chown(file, *self.owner)
        return file

    def log(self) -> str:
        return self.log_file.read_text(encoding="utf-8", errors="replace")

    def clear_log(self) -> None:
        os.truncate(self.log_file, 0)

    def failure(self, what: str) -> ServiceError:
        lines = self.log().strip().splitlines()[-LOG_LINES_IN_ERROR:] or ["(it is empty)"]
        end = "\n".join(f"  {line}" for line in lines)
        return ServiceError(f"{self.name} {what}. The end of its log:\n{end}")
