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

from underload.errors import UnderloadError
from underload.stack import compose, leftovers
from underload.stack.keeper import how_it_ended
from underload.stack.service import clean_environment

PREFIX = "underload-run-"
NAME_DIGITS = 8
OWNER_FILE = "owner.json"
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def command(module: str, runtime: str, containers: list[str], publish: list[int]) -> list[str]:
    """How to start a warden that runs `module`. It must be given a session of its own."""
    job = json.dumps([module, runtime, containers, publish])
    return [sys.executable, "-P", "-m", "underload.stack.warden", job]


def sweep() -> None:
    """Clear up after this user's runs whose wardens are dead."""
    pattern = f"{PREFIX}{'[0-9a-f]' * NAME_DIGITS}/{OWNER_FILE}"
    for file in Path(tempfile.gettempdir()).resolve().glob(pattern):
        # Locked means alive; empty means that its warden is only just starting.
        with suppress(OSError, ValueError, TypeError), file.open() as owner:
            if os.fstat(owner.fileno()).st_uid == os.geteuid():
                fcntl.flock(owner, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _clear_up(file.parent, **json.load(owner))


def _clear_up(folder: Path, session: int, runtime: str) -> None:
    leftovers.end_processes(folder, session)
    leftovers.free_shared_memory(folder)
    if runtime == "docker":
        # A warden can wait for a slow engine, but a later run must not.
        can_try = session == os.getpid() or not compose.obstacle()
        if not (can_try and compose.remove(folder.name)):
            return  # the folder stays, as a reminder for the next run
    shutil.rmtree(folder)


def _guard(module: str, runtime: str, containers: list[str], publish: list[int]) -> int:
    name = PREFIX + secrets.token_hex(NAME_DIGITS // 2)
    folder = Path(tempfile.gettempdir()).resolve() / name
    folder.mkdir()
    folder.chmod(0o711)  # under root, the services that refuse root must get through
    os.chdir(folder)
    with (folder / OWNER_FILE).open("x") as owner:
        fcntl.flock(owner, fcntl.LOCK_EX)
        print(json.dumps({"session": os.getpid(), "runtime": runtime}), file=owner, flush=True)
        try:
            for number in ENDING_SIGNALS:
                signal.signal(number, lambda *_: sys.exit("Its warden was stopped by a signal."))
            if runtime == "docker":
                return compose.run(folder, containers, publish, ["python", "-m", module])
            return subprocess.call([sys.executable, "-P", "-m", module], env=clean_environment())
        finally:
            for number in ENDING_SIGNALS:
                signal.signal(number, signal.SIG_IGN)
            _clear_up(folder, os.getpid(), runtime)


if __name__ == "__main__":
    try:
        if status := _guard(*json.loads(sys.argv[1])):
            sys.exit(f"The process that sends the load died: it {how_it_ended(status)}.")
    except UnderloadError as error:
        sys.exit(str(error))
