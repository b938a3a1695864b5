import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import httpx
import pytest

from underload.observe.journal import collect
from underload.steps import STEPS

UVICORN = "uvicorn {app} --fd {fd} --loop asyncio"


class Call(NamedTuple):
    id: str
    sent: float
    ended: float
    response: httpx.Response | None  # None when the client gave up


class Server:
    def __init__(self, port, folder):
        self.url = f"http://127.0.0.1:{port}"
        self.folder = folder
        self._ids = count()

    def get(self, path, timeout=30, **params):
        request_id = str(next(self._ids))
        headers = {"x-request-id": request_id}
        with httpx.Client(trust_env=False, verify=False, timeout=timeout) as client:
            sent = time.monotonic()
            try:
                response = client.get(self.url + path, params=params, headers=headers)
            except httpx.TransportError:
                response = None
            return Call(request_id, sent, time.monotonic(), response)

    @contextmanager
    def meanwhile(self, path, until, **params):
        """Send a request, and go on once a gauge shows that it has taken hold."""
        with ThreadPoolExecutor(1) as thread:
            self.journal()
            call = thread.submit(self.get, path, **params)
            while not until(self.gauges()):
                assert not call.done(), "the gauges never showed the request"
            yield call

    def journal(self):
        return collect(self.folder)

    def gauges(self):
        """The next sample of each gauge."""
        now = time.monotonic()
        return {name: values[-1][1] for name, values in self.journal().gauges(now, now + 1).items()}

    def steps(self, call):
        steps = self.journal().steps_ms(call.id, call.sent, call.ended)
        assert sum(steps) == pytest.approx((call.ended - call.sent) * 1000, abs=1e-3)
        return dict(zip(STEPS, steps, strict=True))

    def largest_step(self, call):
        steps = self.steps(call)
        return max(steps, key=steps.get)


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    """Start a real server on a socket that is already listening, so requests wait for it."""

    @contextmanager
    def serve(module, command=UVICORN, **environment):
        folder = tmp_path_factory.mktemp("journal")
        with socket.create_server(("127.0.0.1", 0)) as listener:
            # uvicorn takes an inherited socket for a unix one, and would leave Nagle's delay on.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            fd, port = listener.fileno(), listener.getsockname()[1]
            process = subprocess.Popen(
                [sys.executable, "-m", *command.format(app=f"{module}:app", fd=fd).split()],
                cwd=Path(__file__).parent,
                env={**os.environ, **environment, "PROBE_JOURNAL": str(folder)},
                pass_fds=[fd],
                start_new_session=True,
            )
        try:
            server = Server(port, folder)
            assert server.get("/openapi.json").response.status_code == 200
            yield server
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    return serve
