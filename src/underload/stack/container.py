"""Keepers in containers.

Locally a keeper is an object in the conductor. In Docker it is a container's main process, and the
conductor calls the same methods over a socket. Nothing else differs between the runtimes.
"""

import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import Any, cast

from underload.stack.keeper import Keeper

SOCKET = "keepers.sock"


class _RemoteKeeper:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            with self._lock:
                self._connection.send((method, arguments))
                return self._connection.recv()

        return call


def keepers_in_containers(folder: Path, count: int) -> dict[str, list[Keeper]]:
    """Wait until each container has called in, and return the keepers by service."""
    keepers: dict[str, list[Keeper]] = {}
    with Listener(str(folder / SOCKET), backlog=count) as listener:
        for _ in range(count):
            connection = listener.accept()
            keepers.setdefault(connection.recv(), []).append(
                cast(Keeper, _RemoteKeeper(connection))
            )
    return keepers


def serve(service: str, folder: Path) -> None:
    """Obey the conductor. When it goes, or never comes, return: the container then stops."""
    deadline = time.monotonic() + 120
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
