"""`underload load` from a shell with few open files, against a socket that never answers."""

import select
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from underload.load.sockets import allow_many_sockets


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0), backlog=5000) as listening:
        listening.settimeout(60)
        yield listening


@contextmanager
def loading(ulimit, listener, *pace):
    shell = ["sh", "-c", f'ulimit {ulimit} && exec "$@"', "sh"]
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    argv = [
        sys.executable,
        "-m",
        "underload",
        "load",
        url,
        "--duration=120",
        "--timeout=120",
        *pace,
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*shell, *argv], text=True, **pipes) as command:
        try:
            yield command
        finally:
            command.kill()


def test_5000_clients_connect_at_once_under_a_soft_limit_of_1024(listener):
    assert allow_many_sockets() > 5100
    with loading("-Sn 1024", listener, "--clients=5000") as command, ExitStack() as connections:
        for _ in range(5000):
            connections.enter_context(listener.accept()[0])
        command.send_signal(signal.SIGTERM)
        assert command.communicate(timeout=60) == ("", "")
    assert command.returncode == 128 + signal.SIGTERM


def test_a_hard_limit_is_named_before_anything_is_sent(listener):
    with loading("-n 1024", listener, "--clients=5000") as command:
        report, message = command.communicate(timeout=60)
    assert (command.returncode, report) == (2, "")
    assert "the hard limit here is 1,024 (`ulimit -Hn`)" in message
    assert select.select([listener], [], [], 0)[0] == []


def test_an_open_loop_that_runs_out_of_files_does_not_blame_the_service(listener):
    with loading("-n 100", listener, "--rate=2000") as command:
        report, message = command.communicate(timeout=60)
    assert (command.returncode, report) == (2, "")
    assert message.startswith("underload: The load was stopped")
    assert "limit of 100 open files" in message
