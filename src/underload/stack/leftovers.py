"""Find and end what a run has left on this machine: its processes, and their shared memory."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from underload.stack.keeper import frees_semaphores, wait_until_gone

PATIENCE_S = 20
ROUNDS = 5


def end_processes(folder: Path, session: int) -> None:
    for _ in range(ROUNDS):  # a server may start a worker while the others are being ended
        ours = [each for each in psutil.process_iter() if _is_ours(each, folder, session)]
        if not ours:
            return
        if making_a_cluster := [each for each in ours if _name(each) == "initdb"]:
            wait_until_gone(making_a_cluster, PATIENCE_S)  # cut short, it leaves shared memory
        for process in ours:
            with suppress(psutil.Error):
                if _name(process) == "postgres":
                    process.send_signal(signal.SIGQUIT)  # immediate, yet it frees shared memory
                elif not frees_semaphores(process):
                    process.kill()
        wait_until_gone(ours)


def _is_ours(process: psutil.Process, folder: Path, session: int) -> bool:
    try:
        if process.pid == session or process.status() == psutil.STATUS_ZOMBIE:
            return False
        if os.getsid(process.pid) == session:
            # Once its warden is dead, a session's number can be used again.
            return session == os.getpid() or _works_in(process, folder)
        return process.name() == "postgres" and _works_in(process, folder)  # backends leave it
    except (psutil.Error, OSError):
        return False


def _works_in(process: psutil.Process, folder: Path) -> bool:
    try:
        return Path(process.cwd()).is_relative_to(folder)
    except psutil.AccessDenied:  # root in a container, looking at another user's process
        return any(word.startswith(f"{folder}/") for word in process.cmdline())


def _name(process: psutil.Process) -> str:
    with suppress(psutil.Error):
        return process.name()
    return ""


def free_shared_memory(folder: Path) -> None:
    """A killed PostgreSQL leaves its segments behind. It frees them when it next starts."""
    data = folder / "postgres" / "data"
    with suppress(OSError, subprocess.TimeoutExpired):
        (data / "postmaster.pid").unlink()  # an orderly end has removed this already
        program = (data / "postmaster.opts").read_text().partition(' "')[0]
        owner, as_root = data.parent.stat(), os.geteuid() == 0
        subprocess.run(
            [program, "--single", "-F", "-D", data, "postgres"],
            cwd=data,
            env={"LC_ALL": "C"},
            user=owner.st_uid if as_root else None,
            group=owner.st_gid if as_root else None,
            extra_groups=[] if as_root else None,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PATIENCE_S,
            check=False,
        )
