"""An assessment as plain text, for a terminal, a CI log or a page."""

import textwrap
from collections.abc import Iterator

from underload.capacity.assess import Assessment
from underload.capacity.findings import findings, verdict
from underload.capacity.sums import figure, footnote, sums

WIDTH = 76


def render(result: Assessment) -> str:
    blocks = [_wrap(verdict(result)), list(_ledger(result))]
    for heading, paragraphs in findings(result).items():
        blocks.append([heading, *(line for p in paragraphs for line in _wrap(p, indent=2))])
    return "\n\n".join("\n".join(block) for block in blocks)


def _wrap(text: str, indent: int = 0, width: int = WIDTH) -> list[str]:
    return textwrap.wrap(
        text,
        width,
        initial_indent=" " * indent,
        subsequent_indent=" " * (2 * indent),
        break_on_hyphens=False,
    )


def _ledger(result: Assessment) -> Iterator[str]:
    groups = list(sums(result))
    lines = [line for _, group in groups for line in group]
    column = 2 + max(len("steady"), *(len(figure(n)) for line in lines for n in line[1:]))
    left = max(WIDTH - 2 * column, WIDTH // 4)
    yield f"{'':<{left}}{'steady':>{column}}{'peak':>{column}}"
    for heading, group in groups:
        yield heading
        for line in group:
            *above, last = _wrap(line.working, indent=2, width=left)
            yield from above
            yield f"{last:<{left}}{figure(line.steady):>{column}}{figure(line.peak):>{column}}"
    if note := footnote(lines):
        yield note
