"""A diagnosis for a terminal."""

import textwrap
from collections.abc import Iterable

from underload.diagnose.causes import CAUSES
from underload.diagnose.verdict import Diagnosis
from underload.report import words
from underload.steps import STEP_TITLES, STEPS

WIDTH = 80


def text(diagnosis: Diagnosis) -> str:
    step = diagnosis.step
    place = f"step {STEPS.index(step) + 1}, {STEP_TITLES[step].lower()}" if step else ""
    if diagnosis.cause:
        cause = CAUSES[diagnosis.cause]
        head = [f"Likely cause: {cause.name} ({place})", cause.meaning]
        head.append(f"Chapter: book/{cause.chapter}.md")
    else:
        head = [diagnosis.verdict.capitalize() + (f". Start at {place}." if step else ".")]
    also = [f"{finding.cause}: {' '.join(finding.evidence)}" for finding in diagnosis.also]
    sections = [
        "\n".join(textwrap.fill(line, WIDTH) for line in head),
        _listed("Evidence", diagnosis.evidence),
        _listed("Also seen", also),
        _listed("Not seen", diagnosis.unseen),
    ]
    return words.clean("\n\n".join(filter(None, sections)))


def _listed(title: str, items: Iterable[str]) -> str:
    lines = [
        textwrap.fill(
            item, WIDTH, initial_indent="  - ", subsequent_indent="    ", break_on_hyphens=False
        )
        for item in items
    ]
    return "\n".join([title, *lines]) if lines else ""
