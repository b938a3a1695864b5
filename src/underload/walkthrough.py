"""Runs the commands of "Your own service" for real, in a scratch folder, and shows their output.

It is in the package, and not beside those pages, so that their notebooks run anywhere.
"""

import difflib
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from string import Template

from underload.paths import LABS
from underload.report.notebook import output, source

LIBRARY = LABS / "library"
START_WITHIN_S = 30


class Walkthrough:
    def __init__(self, database_url: str = "") -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="library-")
        self.folder = Path(self._scratch.name, "library")
        self.folder.mkdir()
        self._variables = {"DATABASE_URL": database_url}
        self._server: subprocess.Popen[bytes] | None = None
        for name in ("library.py", "budget.toml"):
            shutil.copy(LIBRARY / name, self.folder)

    def show(self, file: str, *names: str) -> object:
        return source((self.folder / file).read_text(), file, only=names or None)

    def edit(self, file: str, old: str, new: str) -> object:
        path = self.folder / file
        before = path.read_text()
        assert old in before, f"{file} has no {old!r}"
        path.write_text(after := before.replace(old, new))
        changes = difflib.unified_diff(before.splitlines(), after.splitlines(), n=2, lineterm="")
        return source("\n".join(list(changes)[3:]), f"{file}.diff")

    def printed(self, command: str, status: int = 0) -> str:
        words = [Template(word).substitute(self._variables) for word in shlex.split(command)]
        done = subprocess.run(
            [sys.executable, "-m", *words], cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr or done.stdout
        return done.stdout

    def run(self, command: str, status: int = 0, expect: str = "") -> object:
        """The page fails to build if the output lacks what its prose goes on to claim."""
        text = self.printed(command.replace("\\\n", " "), status)
        assert expect in text, text
        return output(f"$ {command}\n\n{text}")

    def serve(self) -> None:
        """Start library.py under uvicorn, or start it again."""
        self._stop()
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self._variables["URL"] = f"http://127.0.0.1:{port}"
        options = f"library:app --port {port} --loop asyncio --log-level warning"
        # A reader may never reach close(), so the server also ends by itself.
        limited = "import signal, uvicorn; signal.alarm(1800); uvicorn.main()"
        self._server = subprocess.Popen(
            [sys.executable, "-B", "-c", limited, *options.split()],
            cwd=self.folder,
            env=os.environ | self._variables,
        )
        deadline = time.monotonic() + START_WITHIN_S
        while self._server.poll() is None and time.monotonic() < deadline:
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    return
            time.sleep(0.05)
        raise RuntimeError("library.py did not start.")

    def close(self) -> None:
        self._stop()
        self._scratch.cleanup()

    def _stop(self) -> None:
        if self._server:
            self._server.terminate()
            self._server.wait()
