"""Follow a running service's journal for a while. Its files may be replaced as they grow."""

import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from underload.errors import UnderloadError
from underload.probe.journal_file import SUFFIX
from underload.probe.recorder import Line

POLL_S = 0.05
FIRST_LINE_WITHIN_S = 2
LAST_LINE_WITHIN_S = 0.25


class _Follower:
    """Keeps bytes and parses them afterwards, to leave the CPU to the load generator."""

    def __init__(self, folder: Path, closing: ExitStack) -> None:
        self._folder = folder
        self._open: dict[Path, BinaryIO] = {}
        self._read: dict[Path, bytearray] = {}
        closing.callback(self._close)
        for path in folder.iterdir():
            if path.suffix == SUFFIX:
                self._open[path] = path.open("rb")
                self._open[path].seek(0, os.SEEK_END)

    def read_on(self) -> None:
        for path in self._folder.glob(f"*{SUFFIX}"):
            with suppress(OSError):  # caught between a rename and the new file
                file = self._open.get(path)
                is_new = file is None or path.stat().st_ino != os.fstat(file.fileno()).st_ino
                text = self._read.setdefault(path, bytearray())
                if file:
                    text += file.read()
                if is_new:
                    self._open[path] = path.open("rb")
                    if file:
                        file.close()
                    text += self._open[path].read()

    def files(self) -> list[list[Line]]:
        return [lines for text in self._read.values() if (lines := list(_lines(text)))]

    def _close(self) -> None:
        for file in self._open.values():
            file.close()


def _lines(text: bytearray) -> Iterator[Line]:
    for each in text.splitlines():
        with suppress(ValueError):  # the first and the last may be parts of a line
            line = json.loads(each)
            if isinstance(line, dict) and line.keys() >= Line.__required_keys__:
                yield line  # type: ignore[misc]


@contextmanager
def following(folder: Path) -> Iterator[list[list[Line]]]:
    """Once the block has ended, the list holds the lines that each worker wrote during it."""
    files: list[list[Line]] = []
    finished = threading.Event()
    with ExitStack() as closing:
        try:
            follower = _Follower(folder, closing)
        except OSError as error:
            raise UnderloadError(
                f"Cannot read the probe's journal in {folder}: {error.strerror}."
            ) from None
        _wait_for_a_worker(follower, folder)

        def keep_reading() -> None:
            while not finished.wait(POLL_S):
                follower.read_on()

        thread = threading.Thread(target=keep_reading, daemon=True)
        thread.start()
        try:
            yield files
            time.sleep(LAST_LINE_WITHIN_S)
        finally:
            finished.set()
            thread.join()
        follower.read_on()
        files += follower.files()


def _wait_for_a_worker(follower: _Follower, folder: Path) -> None:
    began = time.monotonic_ns()
    while not (files := follower.files()):
        if time.monotonic_ns() - began > FIRST_LINE_WITHIN_S * 1e9:
            raise UnderloadError(
                f"No worker is writing to {folder}. Is the service running, with "
                "Probe(app, journal=...) set to this folder? A server with no lifespan "
                "starts the probe at its first request."
            )
        time.sleep(POLL_S)
        follower.read_on()
    if abs(files[0][-1]["at"] - time.monotonic_ns()) > 5e9:
        raise UnderloadError(
            f"The journal in {folder} is on another clock. Run this on the service's own "
            "machine, or inside its container."
        )
