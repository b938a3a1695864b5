"""Every fault test runs from a checkout whose path has spaces, among decoys and bystanders.

The `bench` fixture fails a test that leaves anything behind, or touches anything of theirs.
"""

import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from underload.stack import image, warden

ROOT = Path(__file__).resolve().parents[2]
PATIENCE_S = 90
PROJECT = "com.docker.compose.project"
A_REQUEST = r"postgres: shop shop .* SELECT"


def docker(*arguments):
    return subprocess.run(["docker", *arguments], capture_output=True, text=True).stdout


def eventually(look):
    deadline = time.monotonic() + PATIENCE_S
    while True:
        began = time.monotonic()
        if seen := look():
            return seen
        assert began < deadline, "gave up waiting"
        time.sleep(min(0.02 + 2 * (time.monotonic() - began), 0.5))  # looking takes the run's CPU


@contextmanager
def open_folder(prefix):
    """Unlike tmp_path, within reach of other users."""
    with tempfile.TemporaryDirectory(prefix=prefix) as name:
        Path(name).chmod(0o755)
        yield Path(name).resolve()


class Run:
    """One run, found by its folder, and all that it has been seen to own."""

    def __init__(self, folder, runtime):
        self.folder, self.runtime = folder, runtime
        self._seen = set()
        self._mapped = set()
        self._cluster_key = None

    @property
    def warden(self):
        owner = eventually((self.folder / warden.OWNER_FILE).read_text)
        return psutil.Process(json.loads(owner)["session"])

    def processes(self):
        """Those on this machine, by their command lines."""
        found = {}
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process in self._seen or Path(process.cwd()).is_relative_to(self.folder):
                    found[process] = " ".join(process.cmdline())
        self._seen |= found.keys()
        return {process: title for process, title in found.items() if title}  # zombies have none

    def in_docker(self, kind, service=None):
        if self.runtime != "docker":
            return []
        labels = [f"{PROJECT}={self.folder.name}"]
        labels += [f"com.docker.compose.service={service}"] if service else []
        scope = ["--all"] if kind == "container" else []
        return docker(kind, "ls", "-q", *scope, *(f"--filter=label={x}" for x in labels)).split()

    def pids(self, service, pattern):
        """A service's matching processes, oldest first, as it numbers them itself."""
        if self.runtime == "local":
            found = (each for each, title in self.processes().items() if re.search(pattern, title))
            return [each.pid for each in sorted(found, key=lambda p: (p.create_time(), p.pid))]
        containers = self.in_docker("container", service)
        return docker("exec", containers[0], "pgrep", "-f", pattern).split() if containers else []

    def kill(self, service, pattern, number=signal.SIGKILL):
        pid = self.pids(service, pattern)[0]
        if self.runtime == "local":
            os.kill(pid, number)
        else:
            docker("exec", *self.in_docker("container", service), "kill", f"-{number:d}", pid)

    def is_starting(self):
        """The first container, or the first of PostgreSQL's programs, is there."""
        if self.runtime == "docker":
            return self.in_docker("container")
        return self.pids("postgres", r"bin/(initdb|postgres) (?!--version)")

    def is_under_load(self):
        return self.pids("postgres", A_REQUEST)

    def note_what_it_owns(self):
        for process in self.processes():
            with suppress(OSError):
                maps = Path(f"/proc/{process.pid}/maps").read_text()
                self._mapped |= set(map(Path, re.findall(r"/dev/shm/\S+$", maps, re.MULTILINE)))
        with suppress(OSError):
            self._cluster_key = (self.folder / "postgres" / "data").stat().st_ino

    def shared_memory(self):
        table = Path("/proc/sysvipc/shm")
        rows = [row.split() for row in table.read_text().splitlines()] if table.exists() else []
        # A new cluster may get the same key, but then it has processes attached.
        orphans = [row for row in rows if (row[0], row[6]) == (str(self._cluster_key), "0")]
        return [*orphans, *filter(Path.exists, self._mapped)]

    def leftovers(self):
        return [
            *self.processes().values(),
            *filter(Path.exists, [self.folder]),
            *self.shared_memory(),
            *(each for kind in ("container", "volume", "network") for each in self.in_docker(kind)),
        ]


def heed_the_terminals_signals():
    """A shell's background job inherits these as ignored, and passes that on."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class Command:
    """A command in a process group of its own, as a terminal would start it."""

    def __init__(self, argv, output, **options):
        self._files = output.with_suffix(".out"), output.with_suffix(".err")
        with self._files[0].open("w") as stdout, self._files[1].open("w") as stderr:
            self.process = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                process_group=0,
                preexec_fn=heed_the_terminals_signals,
                **options,
            )

    @property
    def stdout(self):
        return self._files[0].read_text()

    @property
    def stderr(self):
        return self._files[1].read_text()

    def until(self, look):
        def look_while_running():
            has_ended = self.process.poll() is not None
            seen = look()
            assert seen or not has_ended, f"It ended first:\n{self.stderr}"
            return seen

        return eventually(look_while_running)

    def signal(self, number):
        os.killpg(self.process.pid, number)

    def wait(self):
        status = self.process.wait(PATIENCE_S)
        print(self.stderr)  # shown if the test fails
        assert "Traceback" not in self.stderr.partition("The end of its log")[0]
        return status

    def require_right_result(self, runtime):
        assert self.wait() == 0
        result = json.loads(self.stdout)
        assert (result["runtime"], result["verdict"]) == (runtime, "holds")


class Bench:
    """A temporary folder and an environment in which to start runs."""

    eventually = staticmethod(eventually)
    docker = staticmethod(docker)

    def __init__(self, checkout, folder, decoy_port):
        self.checkout, self.folder = checkout, folder
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        self.temporary.chmod(0o1777)
        self.commands, self.runs, self.look_alikes = [], [], []
        proxies = [f"{scheme}_proxy" for scheme in ("http", "https", "all")]
        hidden = ("UNDERLOAD_RUNTIME", "UNDERLOAD_RECORDS", "NO_PROXY", "no_proxy")
        self.env = {name: value for name, value in os.environ.items() if name not in hidden} | {
            "TMPDIR": str(self.temporary),
            "PYTHONPATH": str(checkout / "src"),
            "DATABASE_URL": f"postgresql://me@127.0.0.1:{decoy_port}/mine",
            **dict.fromkeys(("PGHOST", "PGHOSTADDR"), "127.0.0.1"),
            "PGPORT": str(decoy_port),
            "PGSSLMODE": "require",
            "PGOPTIONS": "-c no_such_setting=1",
            **dict.fromkeys([*proxies, *map(str.upper, proxies)], f"http://127.0.0.1:{decoy_port}"),
        }

    def start(self, *argv, env=None, **options):
        output = self.folder / f"command-{len(self.commands)}"
        self.commands.append(Command(argv, output, env=self.env | (env or {}), **options))
        return self.commands[-1]

    def underload(self, *arguments, **options):
        return self.start(sys.executable, "-m", "underload", *arguments, **options)

    def run_rig(self, runtime, **changes):
        """Start `underload run`. Gives the command and its run."""
        settings = [f"--set={name}={value}" for name, value in changes.items()]
        command = self.underload("run", "rig", "--json", f"--runtime={runtime}", *settings)
        return command, command.until(lambda: self.new_run(runtime))

    def under_load(self, runtime, **changes):
        command, run = self.run_rig(runtime, duration=PATIENCE_S, **changes)
        command.until(lambda: "1/1" in command.stderr)  # cheaper to look for
        command.until(run.is_under_load)
        run.note_what_it_owns()
        return command, run

    def new_run(self, runtime):
        known = [*self.look_alikes, *(run.folder for run in self.runs)]
        for file in self.temporary.glob(f"*/{warden.OWNER_FILE}"):
            if file.parent not in known:
                self.runs.append(Run(file.parent, runtime))
                return self.runs[-1]
        return None

    def end_everything(self):
        """So that a failed test leaves nothing either."""
        for command in self.commands:
            command.process.kill()
            command.process.wait()
        while self.new_run("local"):
            pass
        for run in self.runs:
            for process in run.processes():
                with suppress(psutil.Error):
                    process.resume()
            deadline = time.monotonic() + 30
            while run.folder.exists() and time.monotonic() < deadline:
                sweep = "from underload.stack import warden; warden.sweep()"
                subprocess.run([sys.executable, "-c", sweep], env=self.env, check=True)


@pytest.fixture(scope="package")
def checkout():
    with open_folder("fastapi under load ") as copy:
        for name in ("src", "labs", "docker", "scripts"):
            shutil.copytree(ROOT / name, copy / name)
        for name in ("Makefile", "README.md", "pyproject.toml", "requirements.txt"):
            shutil.copy(ROOT / name, copy)
        shutil.copytree(Path(__file__).parent / "rig", copy / "labs" / "rigs" / "rig")
        yield copy


@pytest.fixture(scope="package")
def neighbour():
    """Gives a container with the labs' image and a project name like theirs, started once."""
    name = warden.PREFIX + secrets.token_hex(4)
    with ExitStack() as running:

        def start():
            if not docker("ps", "--quiet", f"--filter=name={name}"):
                if not image.exists():
                    image.build(print)
                options = (f"--name={name}", f"--label={PROJECT}={name}", "--network=none")
                assert docker("run", "--detach", "--rm", *options, image.tag(), "sleep", "3600")
                running.callback(docker, "rm", "--force", name)
            return name

        yield start


@contextmanager
def bystanders(bench, container):
    """A process named like a server, in folders named like a run's, with a run's sort of file."""
    notes, twin = (bench.temporary / f"{warden.PREFIX}{end}" for end in ("notes", "0123abcd"))
    bench.look_alikes += [notes, twin]
    for folder in bench.look_alikes:
        folder.mkdir()
    (twin / "postgres").symlink_to(shutil.which("cat"))
    argv = [twin / "postgres"]
    with subprocess.Popen(argv, cwd=twin, stdin=subprocess.PIPE, start_new_session=True) as process:
        (notes / warden.OWNER_FILE).write_text(json.dumps({"session": 0, "runtime": "local"}))
        (twin / warden.OWNER_FILE).write_text(json.dumps({"owner": "someone else"}))
        yield
        assert process.poll() is None
    assert all((folder / warden.OWNER_FILE).exists() for folder in bench.look_alikes)
    assert container is None or docker("ps", "--quiet", f"--filter=name={container}")


@pytest.fixture
def bench(request, checkout, neighbour):
    in_docker = "runtime" in request.fixturenames and request.getfixturevalue("runtime") == "docker"
    with open_folder("a bench ") as folder, socket.create_server(("127.0.0.1", 0)) as decoy:
        bench = Bench(checkout, folder, decoy.getsockname()[1])
        with bystanders(bench, neighbour() if in_docker else None):
            yield bench
            try:
                assert [each for run in bench.runs for each in run.leftovers()] == []
                assert set(bench.temporary.iterdir()) == set(bench.look_alikes)
            finally:
                bench.end_everything()
        decoy.setblocking(False)
        with pytest.raises(BlockingIOError):
            decoy.accept()
