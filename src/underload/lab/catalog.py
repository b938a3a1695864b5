"""Find the labs: each is a folder, labs/PART/NAME, with a lab.py in it."""

import hashlib
import runpy
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from underload.errors import UnderloadError, unknown
from underload.lab.declare import Lab
from underload.paths import DOCKER, LABS, PACKAGE
from underload.steps import STEPS, Step

PARTS = ("start", *STEPS[:5], "production")
UNLISTED = "rigs"  # these run by name like a lab, but only to give a page real figures
MEASURING_CODE = ("lab", "load", "observe", "probe", "record", "stack")


@dataclass(frozen=True)
class Entry:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name.replace("_", "-")

    @property
    def part(self) -> str:
        return self.folder.parent.name

    @property
    def step(self) -> Step | None:
        return next((step for step in STEPS if step == self.part), None)

    @cached_property
    def lab(self) -> Lab:
        if str(LABS) not in sys.path:
            sys.path.append(str(LABS))  # for the shop's routes
        try:
            declared = runpy.run_path(str(self.folder / "lab.py"))["LAB"]
        except Exception as error:
            raise UnderloadError(f"Cannot load {self.name}'s lab.py: {error!r}") from error
        if not isinstance(declared, Lab):
            raise UnderloadError(f"LAB in {self.name}'s lab.py is not a Lab.")
        return declared

    def read(self, filename: str) -> str:
        files = {file.name: file for file in _source_files(self.folder)}
        if filename not in files:
            raise unknown(f"file in {self.name}", filename, files)
        try:
            return files[filename].read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise UnderloadError(f"{files[filename]} is not UTF-8 text.") from None


def _entries(parts: tuple[str, ...] = PARTS) -> dict[str, Entry]:
    found = (Entry(file.parent) for part in parts for file in (LABS / part).glob("*/lab.py"))
    return {entry.name: entry for entry in found}


def names() -> list[str]:
    return sorted(_entries())


def everything() -> list[Entry]:
    """In the book's order."""
    return sorted(_entries().values(), key=lambda entry: (PARTS.index(entry.part), entry.lab.order))


def find(name: str) -> Entry:
    entries = _entries((*PARTS, UNLISTED))
    if name not in entries:
        raise unknown("lab", name, names())
    return entries[name]


def fingerprint(name: str) -> str:
    """Changes whenever anything that could change the lab's result does."""
    folders = [find(name).folder, LABS / "shop", DOCKER, *(PACKAGE / p for p in MEASURING_CODE)]
    digest = hashlib.sha256()
    for folder in folders:
        for file in _source_files(folder):
            digest.update(file.name.encode() + b"\0" + file.read_bytes() + b"\0")
    return digest.hexdigest()[:16]


def _source_files(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.rglob("*")
        if file.is_file()
        and not any(p.startswith((".", "__pyc")) for p in file.relative_to(folder).parts)
    )
