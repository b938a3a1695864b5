"""What became of the requests at each point of a sweep, as a hundred marks for each."""

from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus

from underload.errors import UnderloadError
from underload.record import Measurement, Record
from underload.report import figures, selection, words
from underload.report.html.fragment import Fragment, escape, figure, with_role

MARKS = 100
MEASURE = "Each mark is 1% of the requests sent."

# Causes beyond the first two share the last shape.
_SERVED, _FAILED = "ul-dot", ("ul-ring", "ul-cross", "ul-dash")


def outcomes(
    record: Record, names: Sequence[str], at: Sequence[float], title: str | None
) -> Fragment:
    columns = [_points(members, at) for members in selection.sweeps(record, names).values()]
    causes = (c for column in columns for each in column for c, _ in each.errors.most_common())
    shapes = {cause: _FAILED[min(n, 2)] for n, cause in enumerate(dict.fromkeys(causes))}
    html = ""
    for column in columns:
        role = selection.role_of([v for v in record.variants if v.series == column[0].series])
        name = with_role(f"<b>{escape(str(column[0].series))}</b>", role)
        rows = "".join(_row(each, shapes) for each in column)
        html += f'<div><div class="ul-column">{name}</div>{rows}</div>'
    key = {_SERVED: ["served"]}
    for cause, shape in shapes.items():
        key.setdefault(shape, []).append(_cause_in_words(cause))
    legend = "".join(
        f'<span><i class="{shape}"></i> {escape(", ".join(meanings))}</span>'
        for shape, meanings in key.items()
    )
    html = f'<div class="ul-outcomes">{html}</div><div class="ul-key">{legend}</div>'
    text = "\n".join(_in_words(each) for column in columns for each in column)
    body = Fragment(html, text, ("outcomes",))
    return figure(title or _finding(columns), MEASURE, body)


def _points(members: Sequence[Measurement], at: Sequence[float]) -> list[Measurement]:
    by_value = {selection.swept_value(each): each for each in members}
    for value in at:
        if value not in by_value:
            known = ", ".join(f"{each:g}" for each in sorted(by_value))
            raise UnderloadError(
                f"The sweep {members[0].series!r} has no point at {value!r}. It has {known}."
            )
    return [by_value[value] for value in at or sorted(by_value)]


def _point(variant: Measurement) -> str:
    setting, value = str(variant.swept).rpartition(".")[2], selection.swept_value(variant)
    return words.count(int(value), "client") if setting == "clients" else f"{setting} {value:g}"


def _reading(variant: Measurement) -> str:
    if not variant.sent:
        return figures.absence(variant)
    return (
        f"{words.share(variant.failed / variant.sent)} failed" if variant.failed else "all served"
    )


def _in_words(variant: Measurement) -> str:
    counts = [f"{variant.ok:,} of {words.count(variant.sent, 'request')} served"]
    counts += [f"{n:,} got {_cause_in_words(cause)}" for cause, n in variant.errors.most_common()]
    told = ", ".join(counts) if variant.sent else figures.absence(variant)
    return f"{variant.series}, {_point(variant)}: {told}."


def _cause_in_words(cause: str) -> str:
    with suppress(ValueError):
        status = HTTPStatus(int(cause.removeprefix("http_")))
        return f"{status.value} {status.phrase}"
    return cause


def _finding(columns: Sequence[Sequence[Measurement]]) -> str:
    ends = (f"{_reading(column[-1])} in {words.name(column[-1])}" for column in columns)
    return f"At the end of the sweep, {' and '.join(ends)}."


def _row(variant: Measurement, shapes: dict[str, str]) -> str:
    errors = variant.errors
    every = [_SERVED] * variant.ok + [s for c, s in shapes.items() for _ in range(errors[c])]
    shown = [every[int((at + 0.5) * len(every) / MARKS)] for at in range(MARKS if every else 0)]
    marks = "".join(f'<i class="{shape}"></i>' for shape in shown)
    reading = escape(_reading(variant))
    return (
        f'<div class="ul-point"><span>{escape(_point(variant))}</span> '
        + (f'<b class="ul-bad">{reading}</b>' if variant.failed else f"<span>{reading}</span>")
        + f'</div><div class="ul-marks" role="img" aria-label="{escape(_in_words(variant))}">'
        + f"{marks}</div>"
    )
