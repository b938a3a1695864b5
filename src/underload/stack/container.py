"""Keepers in containers.

Locally a keeper is an object in the conductor. In Docker it is a container's main process, and the
conductor calls the same methods over a socket. Nothing else differs between the runtimes.
"""

import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any, cast

from underload.errors import UnderloadError
from underload.stack.keeper import Keeper

SOCKET = "keepers.sock"
CALL_IN_TIMEOUT_S = 30
CONDUCTOR_TIMEOUT_S = 120


class _RemoteKeeper:
    def __init__(self, service: str, connection: Connection) -> None:
        self._service = service
        self._connection = connection
        self._lock = threading.Lock()

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            with self._lock:
                try:
                    self._connection.send((method, arguments))
                    return self._connection.recv()
                except (EOFError, OSError):
                    raise UnderloadError(
                        f"The {self._service} container died. That is no part of the lab."
                    ) from None

        return call


def keepers_in_containers(folder: Path, count: int) -> dict[str, list[Keeper]]:
    """Wait until each container has called in, and return the keepers by service."""
    keepers: dict[str, list[Keeper]] = {}
    with socket.create_server(str(folder / SOCKET), family=socket.AF_UNIX) as listener:
        listener.settimeout(CALL_IN_TIMEOUT_S)
        for _ in range(count):
            try:
                connection = Connection(listener.accept()[0].detach())
                service = connection.recv()
            except (EOFError, OSError):
                raise UnderloadError("One of the lab's containers died as it started.") from None
            keepers.setdefault(service, []).append(cast(Keeper, _RemoteKeeper(service, connection)))
    return keepers


def serve(service: str, folder: Path) -> None:
    """Obey the conductor. When it goes, or never comes, return: the container then stops."""
    deadline = time.monotonic() + CONDUCTOR_TIMEOUT_S
    while True:
        try:
            connection = Client(str(folder / SOCKET))
            break
        except (FileNotFoundError, ConnectionRefusedError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    connection.send(service)
    keeper = Keeper()
    with suppress(EOFError, ConnectionError):
        while True:
            method, arguments = connection.recv()
            connection.send(getattr(keeper, method)(*arguments))


if __name__ == "__main__":
    serve(sys.argv[1], Path.cwd())
