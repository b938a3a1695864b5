"""Notice a service that dies, so that its death is not taken for the lab's lesson."""

import re
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from underload.errors import UnderloadError
from underload.stack.keeper import how_it_ended
from underload.stack.service import Service
from underload.stack.settings import Settings
from underload.stack.stack import Stack

# A main process outlives these, or lingers while it has clients, so only its log tells.
LOGGED_TROUBLE = {
    "lost one of its processes": re.compile(
        rb"\) was terminated by signal|Child process \[\d+\] died|was sent SIGKILL"
    ),
    "was told to shut down": re.compile(rb"shutdown request|Shutting down|got SIG(INT|TERM)"),
}
ON_PURPOSE = re.compile("WORKER TIMEOUT|Maximum request limit|Received SIGHUP")


class WatchedStack(Stack):
    def __init__(self, *arguments: Any, is_held: bool, is_learners: bool) -> None:
        """In a held stack, killing a worker is an experiment. A learner's own code may crash."""
        super().__init__(*arguments)
        self._is_held, self._is_learners = is_held, is_learners
        self.is_up = False
        self._log_read: dict[str, int] = {}
        self._death: UnderloadError | None = None
        self._looking = threading.Lock()

    def start(self, settings: Settings) -> None:
        with self._starting():
            super().start(settings)

    def restart(self, kind: str, settings: Settings | None = None) -> None:
        with self._starting():
            super().restart(kind, settings)

    def require_alive(self) -> None:
        """Raises if a service has died since the stack came up. Any thread may ask."""
        with self._looking:
            for service in self._watched() if self.is_up else ():
                self._death = self._death or self._death_of(service)
            if self._death:
                raise self._death

    @contextmanager
    def _starting(self) -> Iterator[None]:
        """A service that exits now is one that would not start, unless it was killed."""
        with self._looking:
            self.is_up = False
        try:
            yield
        except Exception:
            for service in self._watched():
                if service.keeper.unasked_exit() == -signal.SIGKILL:
                    raise _died(service, f"died: it {how_it_ended(-signal.SIGKILL)}") from None
            raise
        self._log_read = {each.name: each.log_file.stat().st_size for each in self._watched()}
        self.is_up = True

    def _death_of(self, service: Service) -> UnderloadError | None:
        status = service.keeper.unasked_exit()
        may_crash = self._is_learners and service in self.running["app"]
        if status is not None and (status == -signal.SIGKILL or not may_crash):
            return _died(service, f"died: it {how_it_ended(status)}")
        if not (self._is_held or may_crash) and (trouble := self._logged_trouble(service)):
            return _died(service, trouble)
        return None

    def _logged_trouble(self, service: Service) -> str | None:
        with service.log_file.open("rb") as log:
            log.seek(self._log_read[service.name])
            whole_lines = log.read().rpartition(b"\n")[0]
        self._log_read[service.name] += len(whole_lines)
        for trouble, sign in LOGGED_TROUBLE.items():
            if sign.search(whole_lines) and service.keeper.is_wanted():
                return None if ON_PURPOSE.search(service.log()) else trouble
        return None

    def _watched(self) -> list[Service]:
        return [service for group in self.running.values() for service in group]


def _died(service: Service, how: str) -> UnderloadError:
    # Not a ServiceError, which the examiner would hold against the learner.
    return UnderloadError(str(service.failure(f"{how}. That is no part of the lab")))
