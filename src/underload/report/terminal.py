"""A run's report for a terminal of 80 columns, or for a pipe."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Console
from rich.text import Text

from underload.record import Measurement, Record
from underload.report import figures, palette, selection, split, symptoms, words
from underload.report.changes import GAP, changes
from underload.steps import STEP_TITLES, STEPS

WIDTH = 80
INDENT = "  "

Lines = Iterator[Text]

_SIGN_STYLES = {"-": palette.BAD, "+": palette.GOOD, " ": "", GAP: "dim"}
_EIGHTHS = " ▏▎▍▌▋▊▉"


def show(record: Record, console: Console) -> None:
    sections = [
        _title(record),
        *(_symptom(record, variant) for variant in selection.troubled(record)),
        *(_fix(record, variant) for variant in selection.with_role(record, "after")),
        _table(record),
        _steps(record),
        _checks(record),
        _verdict(record),
    ]
    width = min(console.width, WIDTH)
    for section in sections:
        lines = [part for line in section for part in _wrapped(line, console, width)]
        for line in [Text(), *lines] if lines else []:
            line.rstrip()
            line.plain = line.plain.encode(console.encoding, "replace").decode(console.encoding)
            console.print(line, soft_wrap=True)


def _wrapped(line: Text, console: Console, width: int) -> Lines:
    """Continue a long line under its own text, clear of any mark in the margin."""
    if line.cell_len <= width:
        yield line
        return
    margin = min(len(line) - len(line.plain.lstrip(" +-│✓✗?–!")), width // 2)
    hanging = "".join(each if each == "│" else " " for each in line.plain[:margin])
    for index, part in enumerate(line[margin:].wrap(console, width - margin)):
        lead = line[:margin]
        if index:
            lead.plain = hanging
        yield Text.assemble(lead, part)


def _line(*parts: str | tuple[str, str]) -> Text:
    """Record text goes in as text, never as markup."""
    line = Text()
    for part in parts:
        text, style = (part, "") if isinstance(part, str) else part
        line.append(words.clean(text).replace("\n", " "), style)
    return line


def _heading(text: str, aside: str = "") -> Text:
    return _line((text, "bold"), (f"  {aside}", "dim"))


def _quoted(text: str) -> Lines:
    for line in text.splitlines():
        yield _line(INDENT, ("│ ", "dim"), line)


def _title(record: Record) -> Lines:
    yield _heading(record.title, record.lab)
    for caution in words.cautions(record):
        yield _line(("! ", palette.UNSURE), caution)


def _symptom(record: Record, variant: Measurement) -> Lines:
    if variant.not_run:
        return
    heading = "Before" if variant.role == "before" else "Under load"
    yield _heading(heading, f"{variant.name}: {variant.title}")
    for cause, tally, message in symptoms.failures(variant):
        yield _line(INDENT, (cause, f"bold {palette.BAD}"), f"  {tally}")
        # What follows the first line is the driver's advice, or the statement.
        yield from _quoted(message.partition("\n")[0])
    traffic = selection.traffic(variant, record.focus)
    if traffic.sent and not variant.failed:
        wait = (
            f"{words.duration(traffic.p50_ms)} at p50 and {words.duration(traffic.p99_ms)} at p99"
        )
        yield _line(INDENT, f"No errors. The {words.request(record.focus)}s take {wait}.")
    for key, note in symptoms.text_notes(record, variant).items():
        yield _line(INDENT, (key, "dim"))
        yield from _quoted(note)


def _fix(record: Record, after: Measurement) -> Lines:
    for before in selection.with_role(record, "before"):
        yield _heading("After", f"{after.name}: {after.title}")
        changed = changes(record, before, after)
        widest = max((len(each.name) for each in changed.settings), default=0)
        for name, old, new in changed.settings:
            yield _line(
                INDENT, f"{name:{widest}}  ", (old, palette.BAD), " → ", (new, palette.GOOD)
            )
        for file in changed.files:
            yield _line(INDENT, (file.heading, "dim"))
            for sign, _, text in file.lines:
                yield _line(INDENT, (f"{sign} {text}", _SIGN_STYLES[sign]))
        if not changed:
            yield _line(INDENT, f"The same settings and code as {before.name}.")


def _table(record: Record) -> Lines:
    rows = figures.rows(record, record.variants)
    if not any(row.cells or row.variant.not_run for row in rows):
        return
    columns = zip(figures.HEADINGS, *(row.cells for row in rows if row.cells), strict=True)
    widths = [max(5, *map(len, column)) + 2 for column in columns]
    names = [words.label(row.variant) for row in rows] + [INDENT + row.route for row in rows]
    first = min(max(14, *map(len, names)), WIDTH - len(INDENT) - sum(widths))
    headings = "".join(map(str.rjust, figures.HEADINGS, widths))
    yield _line(("Results".ljust(len(INDENT) + first), "bold"), (headings, "dim"))
    for row in rows:
        name, style = words.label(row.variant), _role_style(row.variant)
        if row.first and (row.route or len(name) > first):
            yield _line(INDENT, (name, style))
            name = ""
        if row.route:
            name, style = INDENT + row.route, ""
        if row.absence:
            yield from _absent(name.ljust(first), style, row.absence)
            continue
        cells = [
            (cell.rjust(width), palette.BAD if heading == "failed" and row.errors else "")
            for heading, cell, width in zip(figures.HEADINGS, row.cells, widths, strict=True)
        ]
        yield _line(INDENT, (name.ljust(first), style), *cells)
        for cause, amount in row.errors:
            margin = INDENT * (3 if row.route else 2)
            yield _line(margin, ("└ ", "dim"), (f"{amount:,} {cause}", palette.BAD))
    if any(row.late for row in rows):
        yield _line(INDENT, (figures.LATE, "dim"))


def _absent(name: str, style: str, reason: str) -> Lines:
    for part in textwrap.wrap(reason, max(WIDTH - len(name) - 2 * len(INDENT), 20)):
        yield _line(INDENT, (name, style), INDENT, (part, "dim"))
        name = " " * len(name)


def _role_style(variant: Measurement) -> str:
    return "" if variant.role == "other" else palette.ROLE_COLOURS[variant.role]


def _steps(record: Record) -> Lines:
    shown = split.splits(selection.pictured(record, most=3), record.focus)
    if not any(each.traffic.sent for each in shown):
        return
    yield _heading("Where the time went", split.measure(record.focus).replace("Mean", "mean", 1))
    yield _line(INDENT, split.finding(shown))
    known = [each for each in shown if each.ms]
    longest_ms = max((ms for each in known for ms in each.ms.values()), default=0)
    across = 2 if len(known) in (2, 4) else 3
    for _, block in groupby(enumerate(known), lambda pair: pair[0] // across):
        yield Text()
        yield from _step_columns([each for _, each in block], 64 // across, longest_ms)
    unknown = [f"{each.variant.name}: {each.absence}." for each in shown if known and not each.ms]
    for caveat in unknown + split.caveats(shown):
        yield _line(INDENT, (caveat, "dim"))


def _step_columns(block: Sequence[split.Split], width: int, longest_ms: float) -> Lines:
    names = []
    for each in block:
        name = words.label(each.variant)
        name = name if len(name) < width else each.variant.name
        name = name if len(name) < width else f"{name[: width - 2]}…"
        names.append((name.rjust(8).ljust(width), _role_style(each.variant)))
    yield _line(" " * 16, *names)
    for step in STEPS:
        colour = palette.STEP_COLOURS[step]
        line = _line(INDENT, (f"{palette.STEP_MARKS[step]} {STEP_TITLES[step]:12}", colour))
        for each in block:
            full, rest = divmod(round(each.ms[step] / longest_ms * (width - 10) * 8), 8)
            bar = "█" * full + _EIGHTHS[rest]
            line.append(
                f"{words.duration(each.ms[step]):>8} ", "bold" if step == each.largest else ""
            )
            line.append(bar.ljust(width - 9), colour)
        yield line
    totals = "".join(words.duration(each.total_ms).rjust(8).ljust(width) for each in block)
    yield _line((f"{'    Total':16}{totals}", "dim"))


def _checks(record: Record) -> Lines:
    if record.checks:
        yield _heading("Expectations")
    for check in record.checks:
        mark = f"{palette.OUTCOME_MARKS[check.outcome]} ", palette.OUTCOME_COLOURS[check.outcome]
        holds = check.outcome == "holds"
        compact = _line(INDENT, mark, check.claim, (f"  {check.evidence}", "dim"))
        if holds and compact.cell_len <= WIDTH:
            yield compact
            continue
        yield _line(INDENT, mark, check.claim)
        evidence = (check.evidence, "dim") if holds else f"{check.outcome}: {check.evidence}"
        yield _line(INDENT * 2, evidence)


def _verdict(record: Record) -> Lines:
    style = f"bold {palette.OUTCOME_COLOURS[record.verdict]}"
    yield _line(("Verdict: ", "bold"), (record.verdict, style), f", {words.verdict(record)}.")
    for facts in words.conditions(record), words.versions(record.machine):
        lines: list[str] = []
        for fact in facts:
            if lines and len(f"{lines[-1]} · {fact}") <= WIDTH:
                lines[-1] += f" · {fact}"
            else:
                lines.append(fact)
        yield from (_line((line, "dim")) for line in lines)
