"""One worker's file in the journal's folder, kept within a size."""

import os
import time
from contextlib import suppress
from pathlib import Path

SUFFIX = ".jsonl"
EARLIER = ".earlier"
ABANDONED_AFTER_S = 3600

_NAME = "[0-9a-f]" * 16  # not the process id, which repeats across containers


class JournalFile:
    """A full disk or a lost folder costs the journal, never the service."""

    def __init__(self, folder: Path, most_bytes: float) -> None:
        self._path = folder / f"{os.urandom(8).hex()}{SUFFIX}"
        self._most_bytes = most_bytes
        self._size = 0
        # Kept open, so that the journal goes on when the worker runs out of descriptors.
        self._descriptor = -1
        with suppress(OSError):
            self._descriptor = self._open()
        for suffix in (SUFFIX, EARLIER):
            with suppress(OSError):
                for path in folder.glob(_NAME + suffix):
                    self._remove_if_abandoned(path)

    def append(self, line: bytes) -> None:
        with suppress(OSError):
            if self._size and self._size + len(line) > self._most_bytes / 2:
                self._start_again()
            self._size += os.write(self._descriptor, line)

    def close(self) -> None:
        with suppress(OSError):
            os.close(self._descriptor)

    def _open(self) -> int:
        return os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)

    def _start_again(self) -> None:
        """A reader that has the old file open can still finish it."""
        with suppress(FileNotFoundError):
            self._path.replace(self._path.with_suffix(EARLIER))
        descriptor = self._open()
        self.close()
        self._descriptor, self._size = descriptor, 0

    @staticmethod
    def _remove_if_abandoned(path: Path) -> None:
        if time.time() - path.stat().st_mtime > ABANDONED_AFTER_S:
            path.unlink()
