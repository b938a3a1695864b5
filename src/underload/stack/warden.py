"""The process that makes sure that nothing outlives a run.

It is detached from whoever asked for the run, so Ctrl-C, SIGKILL or a kernel restart does not
reach it. Those only close the conductor's standard input. The conductor exits, and the warden
clears up. If the warden itself is killed, the next run finds its folder unlocked and does the same.
"""

import fcntl
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from underload.errors import UnderloadError
from underload.stack import compose
from underload.stack.keeper import wait_until_gone
from underload.stack.service import clean_environment

PREFIX = "underload-run-"
OWNER_FILE = "owner.json"
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def command(module: str, runtime: str, containers: list[str], publish: list[int]) -> list[str]:
    """How to start a warden that runs `module`. It must be given a session of its own."""
    job = json.dumps([module, runtime, containers, publish])
    return [sys.executable, "-P", "-m", "underload.stack.warden", job]


def sweep() -> None:
    """Clear up after this user's runs whose wardens are dead."""
    for file in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/{OWNER_FILE}"):
        # Locked means alive; empty means that its warden is only just starting.
        with suppress(OSError, ValueError, subprocess.TimeoutExpired), file.open() as owner:
            if os.fstat(owner.fileno()).st_uid == os.geteuid():
                fcntl.flock(owner, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _clear_up(file.parent, **json.load(owner))


def _clear_up(folder: Path, session: int, runtime: str) -> None:
    ours = [process for process in psutil.process_iter() if _is_ours(process, folder, session)]
    everyone = list(ours)
    for process in ours:
        with suppress(psutil.NoSuchProcess):
            everyone += process.children(recursive=True)  # PostgreSQL's leave the session
    for process in ours:
        with suppress(psutil.NoSuchProcess):
            # Killed outright, PostgreSQL would leave its shared memory behind.
            process.send_signal(signal.SIGQUIT if process.name() == "postgres" else signal.SIGKILL)
    wait_until_gone(everyone)
    # While the engine does not answer, the folder stays as a reminder for the next run.
    if runtime == "local" or compose.remove(folder.name):
        shutil.rmtree(folder)


def _is_ours(process: psutil.Process, folder: Path, session: int) -> bool:
    """A session's number can be used again, so the working folder must agree too."""
    try:
        in_session = process.pid != session and os.getsid(process.pid) == session
        return in_session and Path(process.cwd()).is_relative_to(folder.resolve())
    except (psutil.Error, OSError):
        return False


def _guard(module: str, runtime: str, containers: list[str], publish: list[int]) -> int:
    folder = Path(tempfile.gettempdir()).resolve() / f"{PREFIX}{secrets.token_hex(4)}"
    folder.mkdir()
    folder.chmod(0o711)  # under root, the services that refuse root must get through
    os.chdir(folder)
    with (folder / OWNER_FILE).open("x") as owner:
        fcntl.flock(owner, fcntl.LOCK_EX)
        print(json.dumps({"session": os.getpid(), "runtime": runtime}), file=owner, flush=True)
        try:
            for number in ENDING_SIGNALS:
                signal.signal(number, lambda *_: sys.exit("The run was stopped by a signal."))
            if runtime == "docker":
                return compose.run(folder, containers, publish, ["python", "-m", module])
            return subprocess.call([sys.executable, "-P", "-m", module], env=clean_environment())
        finally:
            for number in ENDING_SIGNALS:
                signal.signal(number, signal.SIG_IGN)
            _clear_up(folder, os.getpid(), runtime)


if __name__ == "__main__":
    try:
        sys.exit(_guard(*json.loads(sys.argv[1])))
    except UnderloadError as error:
        sys.exit(str(error))
