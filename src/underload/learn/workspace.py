"""A folder of the learner's own. Its files are created once, and from then on only read."""

import difflib
import json
import os
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from underload.errors import UnderloadError
from underload.learn import settings_file
from underload.learn.assignment import Assignment, find
from underload.stack.settings import Settings

FORMAT = 1
MARKER = Path(".underload", "workspace.json")
MOST_FILES = 200
SOLUTION = 4  # the number of the hint that follows the three

README = """\
# {title}

{goal}

Edit {editable}. Then, in this folder:

    underload check .   # run it under load, and see what holds
    underload up .      # keep it under load while you look inside
    underload hint .    # three hints in turn, then the solution
{more_commands}"""


@dataclass(frozen=True)
class Workspace:
    folder: Path
    assignment: Assignment

    @classmethod
    def create(cls, assignment: Assignment, folder: Path) -> Self:
        files = editable_files(assignment, assignment.start)
        files["README.md"] = README.format(
            title=assignment.title,
            goal=textwrap.fill(assignment.exercise.goal, 80),
            editable=" or ".join(files),
            more_commands=assignment.more_commands,
        )
        # Last, so that a folder with a marker is a whole workspace.
        files[str(MARKER)] = json.dumps({"format": FORMAT, "exercise": assignment.name}) + "\n"
        if taken := [name for name in files if os.path.lexists(folder / name)]:
            raise UnderloadError(
                f"{folder} already has {taken[0]}, and nothing was changed. Choose another folder."
            )
        try:
            (folder / MARKER).parent.mkdir(parents=True, exist_ok=True)
            for name, text in files.items():
                with (folder / name).open("x", encoding="utf-8") as file:
                    file.write(text)
        except OSError as error:
            raise UnderloadError(f"Cannot create {error.filename}: {error.strerror}.") from None
        return cls(folder, assignment)

    @classmethod
    def open(cls, folder: Path) -> Self:
        if not is_workspace(folder):
            raise UnderloadError(
                f"{folder} is not a workspace. Make one with `underload start LAB DIR`."
            )
        try:
            marker = json.loads(_read(folder / MARKER))
            if marker["format"] != FORMAT:
                raise UnderloadError(
                    f"{folder} has format {marker['format']!r}, and this release reads format "
                    f"{FORMAT}. Upgrade fastapi-under-load to open it."
                )
            name = str(marker["exercise"])
        except (ValueError, LookupError, TypeError):
            raise UnderloadError(f"{folder / MARKER} is damaged.") from None
        return cls(folder, find(name))

    def read(self) -> dict[str, str]:
        """The exercise's files, and any modules and packages that the learner has added."""
        names = [*editable_files(self.assignment, self.assignment.start)]
        names += [str(file.relative_to(self.folder)) for file in _modules(self.folder)]
        if len(names) > MOST_FILES:
            raise UnderloadError(f"{self.folder} holds more than {MOST_FILES} Python files.")
        return {name: _read(self.folder / name) for name in names}

    def next_hint(self) -> tuple[int, str]:
        """The hint's number and text. From number SOLUTION on, the text is a diff."""
        assignment = self.assignment
        for number, hint in enumerate(assignment.hints, 1):
            try:
                (self.folder / MARKER).with_name(f"hint-{number}").touch(exist_ok=False)
            except FileExistsError:
                continue
            except OSError as error:
                raise UnderloadError(f"Cannot write {error.filename}: {error.strerror}.") from None
            return number, hint
        return SOLUTION, changes(assignment, editable_files(assignment, assignment.solution))


def hint_heading(number: int) -> str:
    if number == SOLUTION:
        return "One solution, as changes to a new workspace. Your files are as you left them."
    return f"Hint {number} of 3." + (" The next shows the solution." if number == 3 else "")


def is_workspace(folder: Path) -> bool:
    return os.path.isfile(folder / MARKER)  # noqa: PTH113  (Path.is_file raises on a long name)


def editable_files(assignment: Assignment, settings: Settings) -> dict[str, str]:
    text = settings_file.write(assignment, settings)
    return {**assignment.code(settings), settings_file.NAME: text}


def changes(assignment: Assignment, files: Mapping[str, str]) -> str:
    """How these files differ from a new workspace's, as a unified diff."""
    start = editable_files(assignment, assignment.start)
    return "\n".join(
        line
        for name, text in files.items()
        for line in difflib.unified_diff(
            start.get(name, "").splitlines(), text.splitlines(), name, name, n=2, lineterm=""
        )
    )


def _modules(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix == ".py" and path.is_file():
            yield path
        elif not path.is_symlink() and (path / "__init__.py").is_file():
            yield from _modules(path)


def _read(file: Path) -> str:
    """Without its byte order mark, and with CRLF as LF."""
    try:
        return file.read_text("utf-8-sig")
    except OSError as error:
        raise UnderloadError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UnderloadError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
