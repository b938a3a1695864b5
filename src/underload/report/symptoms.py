"""What went wrong in a variant, in the software's own words, cut to what a reader needs."""

import re
from collections.abc import Collection
from pathlib import PurePath
from textwrap import dedent
from typing import NamedTuple

from underload.record import Measurement, Record
from underload.report import words

MOST_LINES = 10

_FRAME = re.compile(r'^ *File "(?P<file>[^"]+)", line \d+.*(?:\n    .*)*', re.M)


class Failure(NamedTuple):
    cause: str
    tally: str  # empty when no request was counted under it
    message: str


def failures(variant: Measurement) -> list[Failure]:
    """The commonest first."""
    counts = variant.errors
    return [
        Failure(
            cause,
            f"{counts[cause]:,} of {words.count(variant.sent, 'request')}" if counts[cause] else "",
            words.clean(variant.error_text.get(cause, "")).strip(),
        )
        for cause in dict.fromkeys([*dict(counts.most_common()), *variant.error_text])
    ]


def text_notes(record: Record, variant: Measurement) -> dict[str, str]:
    texts = {key: note for key, note in variant.notes.items() if isinstance(note, str)}
    return {key: short(text, record.files) for key, text in texts.items() if text.strip()}


def short(text: str, own_files: Collection[str]) -> str:
    """The frames of a stack that matter, or the start of any other text."""
    text = words.clean(text)
    if frames := list(_FRAME.finditer(text)):
        return _own_frames(frames, own_files)
    lines = text.strip("\n").rstrip().splitlines()
    if len(lines) > MOST_LINES + 1:
        lines[MOST_LINES:] = [f"… {len(lines) - MOST_LINES} more lines"]
    return "\n".join(lines)


def _own_frames(frames: list[re.Match[str]], own_files: Collection[str]) -> str:
    """Of a stack, the frames in the lab's own code, and the innermost."""
    lines, skipped = [], 0
    for frame in frames:
        if frame is frames[-1] or PurePath(frame["file"]).name in own_files:
            lines += [f"  … {words.count(skipped, 'frame')}"] if skipped else []
            lines.append(frame[0])
            skipped = 0
        else:
            skipped += 1
    return dedent("\n".join(lines))
