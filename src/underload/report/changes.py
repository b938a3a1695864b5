"""What one variant changes from another: settings, code and SQL."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from underload.record import Measurement, Record
from underload.report import words

CONTEXT_LINES = 2
GAP = "⋮"


class SettingChange(NamedTuple):
    name: str
    old: str
    new: str


class Line(NamedTuple):
    sign: str  # " ", "-", "+" or GAP
    position: int  # from 0: in the old text for "-", else in the new
    text: str


class FileChange(NamedTuple):
    old_name: str
    new_name: str
    old_text: str
    new_text: str

    @property
    def heading(self) -> str:
        return " → ".join(name for name in (self.old_name, self.new_name) if name)

    @property
    def lines(self) -> list[Line]:
        old, new = self.old_text.splitlines(), self.new_text.splitlines()
        lines: list[Line] = []
        for hunk in SequenceMatcher(None, old, new, False).get_grouped_opcodes(CONTEXT_LINES):
            found = []
            for kind, old_start, old_end, new_start, new_end in hunk:
                if kind != "equal":
                    found += [Line("-", at, old[at]) for at in range(old_start, old_end)]
                sign = " " if kind == "equal" else "+"
                found += [Line(sign, at, new[at]) for at in range(new_start, new_end)]
            # Blank context at a hunk's edge only makes it longer.
            told = [at for at, line in enumerate(found) if line.sign != " " or line.text.strip()]
            lines += [Line(GAP, 0, ""), *found[told[0] : told[-1] + 1]]
        return lines[1:]

    @property
    def brief_lines(self) -> list[Line]:
        """The changed lines alone, under the line that opens the block where they begin."""
        changed = [line for line in self.lines if line.sign != " "]
        first = changed[0]
        # Above the first change, the two texts are the same.
        for at, text in reversed(list(enumerate(self.new_text.splitlines()[: first.position]))):
            if text.strip() and _indent(text) < _indent(first.text):
                gap = [Line(GAP, 0, "")] if at + 1 < first.position else []
                return [Line(" ", at, text), *gap, *changed]
        return changed


@dataclass(frozen=True)
class Changes:
    settings: list[SettingChange]
    files: list[FileChange]

    def __bool__(self) -> bool:
        return bool(self.settings or self.files)


def changes(record: Record, old: Measurement, new: Measurement) -> Changes:
    settings, files = [], []
    for name in {**old.settings, **new.settings}:
        was, now = old.settings.get(name), new.settings.get(name)
        if was == now:
            continue
        if name in ("code", "sql") and now in record.files:
            # New SQL runs on a fresh database, so all of it is the change.
            old_name = str(was) if name == "code" and was in record.files else ""
            texts = (words.clean(record.files.get(each, "")) for each in (old_name, str(now)))
            file = FileChange(old_name, str(now), *texts)
            if file.lines:
                files.append(file)
                continue
        settings.append(SettingChange(name, _value(was), _value(now)))
    return Changes(settings, files)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _value(value: object) -> str:
    return "not set" if value is None else words.setting(value)
