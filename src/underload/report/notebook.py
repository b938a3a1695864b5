"""A run's report in a notebook, whole or part by part."""

import io
import math
from collections.abc import Callable, Mapping, Sequence

from rich.console import Console

from underload.errors import UnderloadError, unknown
from underload.record import Measurement, Record
from underload.record.run import Verdict
from underload.report import figures, selection, symptoms, terminal, words
from underload.report.charts.sweep import sweep
from underload.report.charts.timeline import timeline
from underload.report.html import bars, code, prose, tables
from underload.report.html.code import output, source
from underload.report.html.fragment import Fragment, heading, remark, stacked
from underload.report.html.outcomes import outcomes
from underload.report.html.path import path
from underload.report.html.prose import say
from underload.report.html.tables import settings_table, table

__all__ = ["Run", "output", "path", "say", "settings_table", "source", "table"]

Figure = str | Callable[[Measurement], float]

_FIGURE_LABELS = {
    "goodput": "Goodput, ok per second",
    "p50_ms": "p50 latency, ms",
    "p99_ms": "p99 latency, ms",
    "mean_ms": "Mean latency, ms",
    "failed": "Failed requests",
}


class Run:
    """One run of a lab. Display it for the whole report, or call a method for one part.

    Variants are given by name. Pictures show the lab's focus route unless `route` names another,
    or is "all".
    """

    def __init__(self, record: Record) -> None:
        self.record = record

    def __getitem__(self, name: str) -> Measurement:
        return self.record[name]

    @property
    def verdict(self) -> Verdict:
        return self.record.verdict

    def table(
        self, *variants: str, route: str | None = None, gauges: Sequence[str] = ()
    ) -> Fragment:
        """Counts, errors, goodput and latency by route, and the peak of each of `gauges`."""
        chosen = selection.named(self.record, variants)
        return tables.results(self.record, chosen, route, _names(gauges))

    def errors(self, variant: str) -> Fragment:
        """Each cause of failure, in the software's own words."""
        return self._not_run(variant) or code.errors(self[variant])

    def diff(self, variant: str, against: str | None = None, brief: bool = False) -> Fragment:
        """What a variant changes from the one that it is based on, or from `against`.

        `brief` leaves out the headings and the lines around a change.
        """
        base = against or self[variant].based_on
        if base is None:
            raise UnderloadError(
                f"{variant!r} is based on no other variant. Name one with against=."
            )
        return code.diff(self.record, self[base], self[variant], brief)

    def steps(self, *variants: str, route: str | None = None, title: str | None = None) -> Fragment:
        """Where the time went, over the five steps."""
        chosen = selection.pictured(self.record, variants)
        return bars.steps(chosen, selection.chosen_route(self.record, route), title)

    def timeline(
        self,
        *variants: str,
        show: Sequence[str] = ("latency", "errors"),
        route: str | None = None,
        limit: Mapping[str, float] | None = None,
        title: str | None = None,
    ) -> Fragment:
        """A panel for each of `show`: "latency", "errors", "goodput" or a gauge's name.

        `limit` draws a line across a panel, as in `{"server_connections": 97}`.
        """
        chosen = selection.pictured(self.record, variants, most=4)
        route = selection.chosen_route(self.record, route)
        return timeline(self.record, chosen, _names(show), route, limit or {}, title)

    def sweep(
        self,
        *series: str,
        y: Figure = "goodput",
        label: str | None = None,
        predicted: Callable[[float], float] | None = None,
        route: str | None = None,
        title: str | None = None,
    ) -> Fragment:
        """A curve for each sweep, with its knee, beside the curve that `predicted` gives."""
        return sweep(self.record, series, *self._figure(y, label, route), predicted, title)

    def outcomes(
        self, *series: str, at: Sequence[float] = (), title: str | None = None
    ) -> Fragment:
        """The share of requests served and failed at each point of each sweep, or those `at`."""
        return outcomes(self.record, series, at, title)

    def bars(
        self,
        y: Figure,
        *variants: str,
        label: str | None = None,
        route: str | None = None,
        title: str | None = None,
    ) -> Fragment:
        """One figure for each variant: "goodput", "p50_ms", "p99_ms" or a function of it."""
        read, label = self._figure(y, label, route)
        chosen = selection.named(self.record, variants)
        return bars.bars([(v, math.nan if v.not_run else read(v)) for v in chosen], label, title)

    def note(self, variant: str, key: str, short: bool = False) -> Fragment:
        """Something that the lab's script saw. `short` cuts a stack to the lab's own frames."""
        if absent := self._not_run(variant):
            return absent
        notes = self[variant].notes
        if key not in notes:
            raise unknown(f"note of {variant}", key, notes)
        match notes[key]:
            case str() as text if short:
                return output(symptoms.short(text, self.record.files))
            case dict() as row:
                return table([row])
            case list() as rows if all(isinstance(row, dict) for row in rows):
                return table(rows)
            case list() as values:
                return output("\n".join(map(words.cell, values)))
            case value:
                return output(words.cell(value))

    def log(
        self, variant: str, service: str, matching: str | None = None, lines: int = 8
    ) -> Fragment:
        """The end of a service's log, or the first lines that contain `matching`."""
        if lines < 1:
            raise UnderloadError(f"lines must be 1 or more, not {lines}.")
        if absent := self._not_run(variant):
            return absent
        log = words.clean(_of_service(self[variant].logs, service))
        found = [line for line in log.splitlines() if line.strip() and (matching or "") in line]
        caption = f"{service} log in {variant}"
        if not found:
            return remark(
                f"The {caption} " + (f"has no line with “{matching}”." if matching else "is empty.")
            )
        if matching:
            caption += f", lines with “{matching}”"
        if len(found) > lines:
            caption += f": the {'first' if matching else 'last'} {lines if lines > 1 else 'one'}"
        return code.wrapped_output(
            "\n".join(found[:lines] if matching else found[-lines:]), caption
        )

    def command(self, variant: str, service: str) -> Fragment:
        """How a service was started."""
        return self._not_run(variant) or code.wrapped_output(
            _of_service(self[variant].commands, service), f"{service} in {variant}"
        )

    def settings(self, variant: str) -> Fragment:
        return settings_table(self[variant].settings)

    def checks(self) -> Fragment:
        """The expectations with their evidence, the verdict, and what the run was measured on."""
        return prose.checks(self.record)

    def conditions(self) -> Fragment:
        """The runtime, the cores and the versions, for a page that does not show `checks`."""
        return prose.conditions(self.record)

    def _repr_html_(self) -> str:
        parts = [heading(self.record.title), *map(remark, words.cautions(self.record))]
        for before in selection.troubled(self.record):
            parts.append(self.errors(before.name))
            notes = symptoms.text_notes(self.record, before)
            parts += [output(note, key) for key, note in notes.items()]
            fixes = selection.with_role(self.record, "after")
            parts += [self.diff(after.name, before.name) for after in fixes]
        if any(variant.sent for variant in self.record.variants):
            parts += [self.table(), self.steps()]
        return stacked([*parts, self.checks()])._repr_html_()

    def __repr__(self) -> str:
        file = io.StringIO()
        console = Console(file=file, width=terminal.WIDTH, color_system=None, force_jupyter=False)
        terminal.show(self.record, console)
        return file.getvalue().strip("\n")

    def _not_run(self, variant: str) -> Fragment | None:
        measurement = self[variant]
        return remark(f"{variant}: {figures.absence(measurement)}") if measurement.not_run else None

    def _figure(
        self, y: Figure, label: str | None, route: str | None
    ) -> tuple[Callable[[Measurement], float], str]:
        if not isinstance(y, str):
            if label is None:
                raise UnderloadError("A figure given as a function needs a label= with its unit.")
            return y, label
        if y not in _FIGURE_LABELS:
            raise unknown("figure", y, _FIGURE_LABELS)
        only = selection.chosen_route(self.record, route)
        label = label or _FIGURE_LABELS[y] + (f". Requests to {only} only." if only else "")
        return lambda variant: getattr(selection.traffic(variant, only), y), label


def _names(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _of_service(by_service: Mapping[str, str], service: str) -> str:
    if service not in by_service:
        raise unknown("service", service, by_service)
    return by_service[service]
