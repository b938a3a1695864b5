"""Two records of a service side by side, as Markdown for a pull request."""

import math
from collections.abc import Callable, Iterator, Sequence

from underload.record import Traffic
from underload.record.service import ServiceRecord
from underload.report import service, words
from underload.steps import STEP_TITLES

FEW_REQUESTS = 100  # below this, p99 is simply the slowest


def markdown(before: ServiceRecord, after: ServiceRecord, diagnoses: Sequence[str]) -> str:
    rows = [["", "Before", "After", "Change"], [":--", "--:", "--:", "--:"]]
    rows += _traffic_rows(before, after)
    for cause in sorted(before.errors | after.errors):
        rows.append(_row(_code(cause), before.errors[cause], after.errors[cause], words.number))
    routes = sorted(set(before.routes) & set(after.routes))
    for route in routes if len(routes) > 1 else ():
        old_ms, new_ms = before.route(route).p99_ms, after.route(route).p99_ms
        rows.append(_row(f"p99 of {_code(route)}", old_ms, new_ms, words.duration))
    if (old := before.steps_ms) and (new := after.steps_ms):
        rows += [
            _row(f"Mean time: {title}", old[step], new[step], words.duration)
            for step, title in STEP_TITLES.items()
            if max(old[step], new[step]) >= 1
        ]
    for name, title in service.PEAKS.items():
        if name in before.gauges.keys() & after.gauges.keys():
            peaks = before.peak(name), after.peak(name)
            rows += [_row(f"Peak: {title}", *peaks, words.number)] if any(peaks) else []
    rows.append(["Diagnosis", *map(_code, diagnoses), ""])
    sent = [f"{before.load.method} {url}" for url in before.load.urls] if before.load else []
    return "\n\n".join(
        [
            "### Before and after, under load",
            ": ".join(
                filter(None, [", ".join(map(_code, sent)), service.load_in_words(before.load)])
            )
            + ".",
            *(f"> **Caution.** {caution}" for caution in cautions(before, after)),
            "\n".join(f"| {' | '.join(row)} |" for row in rows),
            "Latency includes the failures' waits. Peaks are of ten samples a second. Each side is "
            "one run, so a small change may be noise.",
        ]
    )


def cautions(before: ServiceRecord, after: ServiceRecord) -> Iterator[str]:
    old, new = _load(before), _load(after)
    if changed := sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key)):
        yield f"The loads differ, in {', '.join(map(_code, changed))}."
    if before.cores != after.cores:
        yield f"The machines differ: {before.cores} cores before, and {after.cores} after."
    for when, record in (("Before", before), ("After", after)):
        if record.disturbance:
            yield f"{when}, {record.disturbance}."
        if record.sent < FEW_REQUESTS:
            yield f"{when}, only {words.count(record.sent, 'request')} went into the percentiles."


def _load(record: ServiceRecord) -> dict[str, object]:
    """Two builds are often served side by side, so their hosts and ports may differ."""
    if record.load is None:
        return {}
    return record.load.model_dump(exclude={"urls"}) | {"routes": record.routes}


def _traffic_rows(before: Traffic, after: Traffic) -> list[list[str]]:
    return [
        _row("Sent", before.sent, after.sent, words.number),
        _row("Ok a second", before.goodput, after.goodput, words.number),
        _row("p50", before.p50_ms, after.p50_ms, words.duration),
        _row("p99", before.p99_ms, after.p99_ms, words.duration),
        _row("Not ok", before.failed, after.failed, words.number),
    ]


def _row(title: str, old: float, new: float, shown: Callable[[float], str]) -> list[str]:
    change = ""
    if old and math.isfinite(ratio := new / old) and shown(old) != shown(new):
        change = f"×{words.number(ratio)}" if ratio >= 2 else f"{ratio - 1:+.0%}"
        change = "−99%" if new and change == "-100%" else change.replace("-", "−")
    return [title, shown(old), shown(new), change]


def _code(text: str) -> str:
    """A code span keeps a record's text from becoming a link, a mention or HTML."""
    return "`" + " ".join(words.clean(text).replace("`", "'").replace("|", "¦").split()) + "`"
