"""A keeper runs one service's process and reports on it."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import psutil

MIB = 1024 * 1024


@dataclass(frozen=True)
class Command:
    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)
    owner: tuple[int, int] | None = None  # user and group, for programs that refuse root


class Process(NamedTuple):
    pid: int
    title: str
    cpu_s: float
    rss_mib: float
    pss_mib: float | None
    uss_mib: float | None


class Keeper:
    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._wanted: subprocess.Popen[bytes] | None = None  # the child, until it is told to stop
        self._cpu_s_of_stopped = 0.0

    def start(self, command: Command, home: Path, log: Path) -> None:
        user, group = command.owner or (None, None)
        with log.open("ab") as output:
            self._child = self._wanted = subprocess.Popen(
                command.argv,
                env=command.env,
                cwd=home,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                user=user,
                group=group,
                extra_groups=[] if command.owner else None,
                process_group=0,
            )

    def is_running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def is_wanted(self) -> bool:
        return self._wanted is not None

    def unasked_exit(self) -> int | None:
        """The exit status of a process that has ended without `stop`. Any thread may ask."""
        child = self._wanted
        status = child.poll() if child else None
        return status if self._wanted is child else None

    def signal(self, number: int) -> None:
        if self._child:
            self._child.send_signal(number)

    def signal_all(self, number: int) -> None:
        """Signal the workers too."""
        for process in self._family():
            with suppress(psutil.Error):
                process.send_signal(number)

    def open_files_limit(self) -> int:
        """The highest among its processes, or 0 where the system does not tell."""
        limits = [0]
        for process in self._family() if sys.platform == "linux" else ():
            with suppress(psutil.Error):
                limits.append(process.rlimit(psutil.RLIMIT_NOFILE)[0])
        return max(limits)

    def stop(self, number: int) -> None:
        if self._child is None:
            return
        self._wanted = None
        self._cpu_s_of_stopped = self.cpu_s()
        family = self._family()
        self._child.send_signal(number)
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(10)
        self._child.kill()
        _kill(family)
        self._child.wait()
        latecomers = _in_group(self._child.pid)  # a server may replace a worker as it is stopped
        _kill(latecomers)
        wait_until_gone(family + latecomers)  # workers hold the port until then
        with suppress(ProcessLookupError, PermissionError):  # macOS: only zombies are left
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child = None

    def cpu_s(self) -> float:
        """All CPU time since this keeper began, with that of processes that have ended."""
        total = self._cpu_s_of_stopped
        for process in self._family():
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])
        return total

    def processes(self) -> list[Process]:
        found = []
        for process in self._family():
            with suppress(psutil.Error):
                found.append(_describe(process))
        return found

    def _family(self) -> list[psutil.Process]:
        if self._child and self.is_running():
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(self._child.pid)
                return [parent, *parent.children(recursive=True)]
        return []


def _in_group(group: int) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == group:
                found.append(psutil.Process(pid))
    return found


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            if not frees_semaphores(process):
                process.kill()


def frees_semaphores(process: psutil.Process) -> bool:
    """multiprocessing's tracker removes a server's semaphores once the rest have gone, and ends."""
    return "multiprocessing.resource_tracker" in " ".join(process.cmdline())


def how_it_ended(status: int) -> str:
    with suppress(ValueError):
        return f"was killed by {signal.Signals(-status).name}"
    return f"exited with status {status}"


def wait_until_gone(processes: list[psutil.Process], seconds: float = 5) -> None:
    """Unlike psutil.wait_procs, this does not wait for someone else to reap a zombie."""
    deadline = time.monotonic() + seconds
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            while time.monotonic() < deadline and (
                process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
            ):
                time.sleep(0.005)


def _describe(process: psutil.Process) -> Process:
    try:
        memory: Any = process.memory_full_info()
    except psutil.AccessDenied:
        memory = process.memory_info()
    pss, uss = (
        getattr(memory, name) / MIB if hasattr(memory, name) else None for name in ("pss", "uss")
    )
    title = " ".join(process.cmdline()).strip()
    return Process(process.pid, title, sum(process.cpu_times()[:2]), memory.rss / MIB, pss, uss)
