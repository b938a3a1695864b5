"""The caller's end of a run: start a conductor under a warden, talk to it, and end it."""

import json
import secrets
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import IO, Any, cast

from underload.errors import UnderloadError
from underload.lab.catalog import Entry
from underload.lab.plan import containers, plan
from underload.stack import image, warden
from underload.stack.runtime import Runtime
from underload.stack.settings import Settings
from underload.stack.site import reserve_ports

Say = Callable[[str], None]

CLEARING_UP_TIMEOUT_S = 30


class Session:
    def __init__(self, process: subprocess.Popen[bytes], complaints: IO[bytes]) -> None:
        self._warden = process
        self._orders = cast(IO[bytes], process.stdin)
        self._answers = cast(IO[bytes], process.stdout)
        self._complaints = complaints

    def send(self, **message: Any) -> None:
        with suppress(BrokenPipeError):  # `receive` will say why
            self._orders.write(json.dumps(message).encode() + b"\n")
            self._orders.flush()

    def receive(self) -> dict[str, Any]:
        line = self._answers.readline()
        if not line.endswith(b"\n"):
            self._complaints.seek(0)
            last_words = self._complaints.read().decode(errors="replace").strip()[-3000:]
            raise UnderloadError(f"The run ended early.\n{last_words}".strip())
        message: dict[str, Any] = json.loads(line)
        if "error" in message:
            raise UnderloadError(message["error"])
        return message

    def end(self, say: Say) -> None:
        """End the conductor, and wait for the warden to clear up."""
        with suppress(BrokenPipeError, ValueError), self._orders:
            self._orders.write(b"\n")  # closing is not enough if this process has forked
        self._answers.close()
        try:
            self._warden.wait(CLEARING_UP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            say("Clearing up is slow, and goes on in the background.")
        if (self._warden.returncode or 0) < 0:  # it was killed
            warden.sweep()


def open_session(
    entry: Entry, overrides: Settings, runtime: Runtime, say: Say, hold: str | None = None
) -> AbstractContextManager[Session]:
    job = {"lab": entry.name, "overrides": overrides, "hold": hold}
    needed = containers(plan(entry, overrides))
    return conduct("underload.lab.conductor", job, needed, runtime, say)


@contextmanager
def conduct(
    module: str, job: dict[str, Any], needed: list[str], runtime: Runtime, say: Say
) -> Iterator[Session]:
    """On leaving, by any road, this waits until everything has been cleared up."""
    if runtime == "docker" and not image.exists():
        image.build(say)
    warden.sweep()
    with reserve_ports() as ports, tempfile.TemporaryFile() as complaints:
        publish = list(ports.values()) if job["hold"] else []
        process = subprocess.Popen(
            warden.command(module, runtime, needed, publish),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
            start_new_session=True,
        )
        session = Session(process, complaints)
        try:
            session.send(**job, runtime=runtime, ports=ports, password=secrets.token_hex(12))
            yield session
        finally:
            try:
                session.end(say)
            except (KeyboardInterrupt, SystemExit):  # only a second one cuts the wait short
                session.end(say)
                raise
