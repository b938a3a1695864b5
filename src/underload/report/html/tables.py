"""Tables: a run's figures, its settings, and any list of rows."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from underload.errors import UnderloadError, unknown
from underload.record import Measurement, Record
from underload.report import figures, selection, words
from underload.report.gauges import gauge
from underload.report.html.fragment import Fragment, escape, joined, remark, variant_name

_LEFT = ' class="ul-left"'
_SPARE = ' class="ul-spare"'  # follows from the other columns, so a phone does without it


def table(rows: Sequence[Mapping[str, Any]]) -> Fragment:
    """One row for each dict, with the keys as headings."""
    if not all(isinstance(row, Mapping) for row in rows):
        raise UnderloadError("A table needs a list of dicts, one for each row.")
    keys = list(dict.fromkeys(key for row in rows for key in row))
    if not keys:
        return remark("No rows.")
    aligns = ["" if all(_is_figure(row.get(key)) for row in rows) else _LEFT for key in keys]
    headings = [str(key) for key in keys]
    cells = [[words.cell(row.get(key)) for key in keys] for row in rows]
    body = "".join(f"<tr>{_cells(row, aligns)}</tr>" for row in cells)
    return _table(headings, aligns, f"<tbody>{body}</tbody>", cells)


def settings_table(settings: Mapping[str, object]) -> Fragment:
    """Settings under their real names."""
    cells = [[name, words.setting(value)] for name, value in settings.items()]
    body = "".join(f"<tr>{_cells(row, [_LEFT, _LEFT])}</tr>" for row in cells)
    return _table(
        ["setting", "value"], [_LEFT, _LEFT], f'<tbody class="ul-mono">{body}</tbody>', cells
    )


def results(
    record: Record, variants: Sequence[Measurement], route: str | None, gauges: Sequence[str]
) -> Fragment:
    known = dict.fromkeys(name for variant in record.variants for name in variant.gauges)
    for name in gauges:
        if name not in known:
            raise unknown("gauge", name, known)
    rows = figures.rows(record, variants, route)
    labels = ["variant", "route"] if any(row.route for row in rows) else ["variant"]
    headings = [*labels, *figures.HEADINGS, *(f"peak {gauge(name).in_sentence}" for name in gauges)]
    aligns = [_LEFT] * len(labels) + [""] * (len(headings) - len(labels))
    aligns[headings.index("ok")] = _SPARE
    across = f'<td colspan="{len(headings) - 1}" class="ul-left'
    body, text = "", []
    for row in rows:
        name = words.label(row.variant) if row.first else ""
        body += _first_row(row.variant, rows) if row.first else "<tr>"
        if row.absence:
            body += f'{across} ul-aside">{escape(row.absence)}</td></tr>'
            text.append([f"{name}: {row.absence}"])
            continue
        cells = [row.route, *row.cells] if row.route else list(row.cells)
        cells += [_peak(row.variant, each) if row.first else "" for each in gauges]
        kinds = aligns.copy()
        if row.errors:
            kinds[headings.index("failed")] = ' class="ul-bad"'
        body += f"{_cells(cells, kinds[1:])}</tr>"
        text.append([name, *cells])
        if causes := [f"└ {amount:,} {cause}" for cause, amount in row.errors]:
            body += f'<tr>{across} ul-bad ul-causes">{"<br>".join(map(escape, causes))}</td></tr>'
            text += [[f"  {each}"] for each in causes]
    shown = _table(headings, aligns, f'<tbody class="ul-results">{body}</tbody>', text)
    notes = [figures.LATE] if any(row.late for row in rows) else []
    if route and (only := selection.chosen_route(record, route)):
        notes.insert(0, f"Requests to {only} only.")
    return joined([shown, *map(remark, notes)])


def _first_row(variant: Measurement, rows: Sequence[figures.Row]) -> str:
    """Opens a variant's rows with its name, which stands beside them all."""
    height = sum(1 + bool(row.errors) for row in rows if row.variant is variant)
    return (
        f'<tr class="ul-first"><th scope="row" rowspan="{height}">{variant_name(variant)}'
        f'<div class="ul-aside">{escape(variant.title)}</div></th>'
    )


def _peak(variant: Measurement, name: str) -> str:
    value = variant.peak(name) if name in variant.gauges else math.nan
    return gauge(name).reading(value)


def _is_figure(value: object) -> bool:
    """A number, or text such as "12 ms" that starts as one and is short."""
    text = words.cell(value)
    return text == words.MISSING or (text.lstrip("<>+-−")[:1].isdigit() and text.count(" ") < 2)


def _cells(cells: Sequence[str], attributes: Sequence[str], tag: str = "td") -> str:
    pairs = zip(cells, attributes, strict=True)
    return "".join(f"<{tag}{attribute}>{escape(cell)}</{tag}>" for cell, attribute in pairs)


def _table(
    headings: Sequence[str], aligns: Sequence[str], body: str, cells: Sequence[Sequence[str]]
) -> Fragment:
    """`cells` is the body as text. A row that is short of cells runs across the columns."""
    full = [headings, *(row for row in cells if len(row) == len(headings))]
    widths = [max(map(len, column)) for column in zip(*full, strict=True)]
    text = "\n".join(
        "  ".join(
            cell.ljust(width) if align == _LEFT else cell.rjust(width)
            for cell, width, align in zip(row, widths, aligns, strict=False)
        ).rstrip()
        for row in [headings, *cells]
    )
    head = f"<thead><tr>{_cells(headings, aligns, 'th')}</tr></thead>"
    html = f'<div class="ul-scroll" tabindex="0"><table>{head}{body}</table></div>'
    return Fragment(html, text, ("table",))
