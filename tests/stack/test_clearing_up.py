"""However a run ends, no process, container or folder is left."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from underload.stack import warden


class LongRun:
    """`underload run` in a terminal's process group of its own, with its own temporary folder."""

    def __init__(self, runtime, temporary):
        self.runtime, self.temporary = runtime, temporary
        self.command = subprocess.Popen(
            [sys.executable, "-m", "underload", "run", "blocked-loop", "--set", "duration=60"],
            env=os.environ | {"TMPDIR": str(temporary), "UNDERLOAD_RUNTIME": runtime},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        eventually(lambda: list(temporary.glob(f"*/{warden.OWNER_FILE}")))
        (self.folder,) = temporary.glob(f"{warden.PREFIX}*")
        self.processes = []

    def wait_for_the_application(self):
        def listing():
            if self.runtime == "docker":
                return "".join(docker("top", name) for name in self.in_docker("container"))
            with suppress(psutil.Error):
                return str([each.cmdline() for each in self.family()])
            return ""

        eventually(lambda: "uvicorn" in listing())

    def family(self):
        self.processes = psutil.Process(self.command.pid).children(recursive=True)
        return self.processes

    def in_docker(self, kind):
        if self.runtime != "docker":
            return []
        label = f"--filter=label=com.docker.compose.project={self.folder.name}"
        return docker(kind, "ls", "-q", label, *(["--all"] if kind == "container" else [])).split()

    def leftovers(self):
        alive = []
        for process in self.processes:
            with suppress(psutil.NoSuchProcess):
                alive += [process] if process.status() != psutil.STATUS_ZOMBIE else []
        docker_objects = self.in_docker("container") + self.in_docker("volume")
        return [*alive, *self.temporary.iterdir(), *docker_objects]


def docker(*arguments):
    return subprocess.run(["docker", *arguments], capture_output=True, text=True).stdout


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


@pytest.fixture
def run(runtime):
    temporary = Path(tempfile.mkdtemp(prefix="underload test "))
    temporary.chmod(0o755)  # unlike tmp_path, reachable by the user that runs PostgreSQL
    started = LongRun(runtime, temporary)
    yield started
    started.command.terminate()
    started.command.wait()
    started.command.stderr.close()
    shutil.rmtree(temporary)


@pytest.mark.parametrize(
    ("number", "is_serving"),
    [(signal.SIGINT, False), (signal.SIGINT, True), (signal.SIGTERM, True)],
)
def test_when_the_command_returns_everything_has_gone(run, number, is_serving):
    if is_serving:
        run.wait_for_the_application()
    assert run.family()
    os.killpg(run.command.pid, number)
    assert run.command.wait(60) == 128 + number
    assert run.leftovers() == []
    assert "Traceback" not in run.command.stderr.read()


def test_the_warden_clears_up_after_a_killed_command(run):
    run.wait_for_the_application()
    assert run.family()
    os.killpg(run.command.pid, signal.SIGKILL)
    eventually(lambda: run.leftovers() == [])


def test_the_next_run_clears_up_after_a_killed_warden_and_spares_a_live_one(run, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(run.temporary))
    run.wait_for_the_application()
    warden.sweep()
    assert run.folder.exists()

    run.family()
    (its_warden,) = psutil.Process(run.command.pid).children()
    run.command.send_signal(signal.SIGSTOP)  # or it would see the warden die, and sweep
    its_warden.kill()
    run.command.kill()
    run.command.wait()
    assert run.folder in run.leftovers()
    eventually(lambda: warden.sweep() or run.leftovers() == [])
