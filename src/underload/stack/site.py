"""Where one run's services live: a folder, a block of ports and a password."""

import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from underload.errors import UnderloadError
from underload.stack.settings import MOST_REPLICAS

LOOPBACK = "127.0.0.1"
START_TIMEOUT_S = 60
PORT_NAMES = (
    "postgres",
    "pgbouncer",
    "nginx",
    "payments",
    "aiomonitor",
    "aiomonitor-web",
    *(f"app-{number}" for number in range(1, MOST_REPLICAS + 1)),
)
# Below the kernel's ephemeral range, so no client socket takes a port while its service restarts.
FIRST_PORTS = range(21000, 32000, len(PORT_NAMES) + 1)


@dataclass(frozen=True)
class Site:
    folder: Path
    ports: dict[str, int]
    password: str
    code: tuple[Path, ...]  # the application's import path; the lab's own folder is first
    listen: str = LOOPBACK
    start_timeout_s: float = START_TIMEOUT_S

    def http_url(self, service: str) -> str:
        return f"http://{LOOPBACK}:{self.ports[service]}"

    def database_url(self, via: str = "postgres", user: str = "shop", name: str = "shop") -> str:
        return f"postgresql://{user}:{self.password}@{LOOPBACK}:{self.ports[via]}/{name}"

    def require_free(self, service: str) -> None:
        """Whoever else listens there would pass for the service, and be sent its load."""
        if not _is_free(self.ports[service]):
            raise UnderloadError(
                f"Another program has taken port {self.ports[service]}, which was set aside for "
                f"{service}. Try again: each run chooses new ports."
            )


@contextmanager
def reserve_ports() -> Iterator[dict[str, int]]:
    """A block of free ports. Holding its first one keeps every other run out of the block."""
    for first in random.sample(FIRST_PORTS, len(FIRST_PORTS)):
        ports = dict(zip(PORT_NAMES, range(first + 1, first + FIRST_PORTS.step), strict=True))
        try:
            claim = socket.create_server((LOOPBACK, first))
        except OSError:
            continue
        with claim:
            if all(map(_is_free, ports.values())):
                yield ports
                return
    raise UnderloadError(f"Found no free ports from {FIRST_PORTS.start} to {FIRST_PORTS.stop}.")


def _is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True
