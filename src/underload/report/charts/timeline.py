"""Latency, errors and gauges on one time axis: one column of panels for each variant."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from underload.errors import UnderloadError, unknown
from underload.record import Measurement, Record, Traffic
from underload.record.traffic import percentile
from underload.report import figures, palette, selection, words
from underload.report.charts import canvas
from underload.report.gauges import gauge
from underload.report.html.fragment import Fragment, figure, variant_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A chart's size depends on these, and not on how many requests were sent.
REQUEST_BINS = 30
GAUGE_BINS = 120

Points = list[tuple[float, float]]


class Panel(NamedTuple):
    title: str
    unit: str
    colour: str
    summary: str
    line: Points
    upper: Points | None = None  # a second, dotted line
    stepped: bool = False


def timeline(
    record: Record,
    variants: Sequence[Measurement],
    show: Sequence[str],
    route: str | None,
    limits: Mapping[str, float],
    title: str | None,
) -> Fragment:
    known = [
        "latency",
        "errors",
        "goodput",
        *sorted({g for v in record.variants for g in v.gauges}),
    ]
    if not show:
        raise UnderloadError(f"A timeline needs something to show: {', '.join(known)}.")
    for name in show:
        if name not in known:
            raise unknown("panel", name, known)
    for name in limits:
        if name not in show:
            raise unknown("panel on this timeline", name, show)
    drawn = [each for each in variants if each.requests or each.gauges]
    end_s = max((_end_s(each) for each in drawn), default=0) or 1
    columns = [[_panel(each, name, route, end_s) for name in show] for each in drawn]
    tops = [
        max(limits.get(name, 0), *(y for c in columns for _, y in c[at].upper or c[at].line), 1)
        for at, name in enumerate(show)
    ]
    html, text = "", []
    for variant, column in zip(drawn, columns, strict=True):
        summaries = "; ".join(f"{panel.title}: {panel.summary}" for panel in column)
        text.append(f"{words.label(variant)}. {summaries}.")
        wide = len(drawn) == 1
        with canvas.panels(len(show), canvas.WIDE if wide else canvas.NARROW, 58) as every:
            for axes, panel, name, top in zip(every, column, show, tops, strict=True):
                _draw(axes, panel, top, limits.get(name))
                if _drains(variant, end_s):
                    axes.axvspan(variant.window_s[1], end_s, color=canvas.INK, alpha=0.05, lw=0)
            every[-1].set(xlim=(0, end_s), xlabel="seconds")
            every[-1].locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
            every[-1].xaxis.set_major_formatter(lambda value, _: canvas.tick(value))
            html += f"<div><div>{variant_name(variant)}</div>{canvas.svg(every[0], text[-1])}</div>"
    kind = "ul-charts ul-wide" if len(drawn) == 1 else "ul-charts"
    body = Fragment(f'<div class="{kind}">{html}</div>', "\n".join(text), ("chart",))
    measure = _measure(show, route, any(_drains(each, end_s) for each in drawn))
    notes = [f"{v.name}: {figures.absence(v)}." for v in variants if not (v.requests or v.gauges)]
    return figure(title or _finding(drawn, columns), measure, body, notes)


def _finding(variants: Sequence[Measurement], columns: Sequence[Sequence[Panel]]) -> str:
    if not columns:
        return "Nothing was measured."
    readings = (
        f"{c[0].summary} in {words.name(v)}" for v, c in zip(variants, columns, strict=True)
    )
    return f"{columns[0][0].title}: {', '.join(readings)}."


def _measure(show: Sequence[str], route: str | None, shaded: bool) -> str:
    parts = ["Over the run."]
    if "latency" in show:
        parts = ["Latency by time of sending: p50 solid, p99 dotted."]
    if route and {"latency", "errors", "goodput"} & set(show):
        parts.append(f"Requests to {route} only.")
    if shaded:
        parts.append("Shaded: after the load stopped.")
    return " ".join(parts)


def _drains(variant: Measurement, end_s: float) -> bool:
    """Whether the chart goes on for a visible while after the last request was due."""
    return bool(variant.requests) and variant.window_s[1] < 0.95 * end_s


def _end_s(variant: Measurement) -> float:
    sampled = (at_s for samples in variant.gauges.values() for at_s, _ in samples)
    return max([variant.window_s[1], *sampled, *(each.ended_s for each in variant.requests)])


def _panel(variant: Measurement, name: str, route: str | None, end_s: float) -> Panel:
    traffic = selection.traffic(variant, route)
    if name == "latency":
        bins = _binned(((r.sent_s, r.ms) for r in traffic.requests), end_s, REQUEST_BINS)
        p50, p99 = ([(at_s, percentile(ms, p)) for at_s, ms in bins.items()] for p in (50, 99))
        summary = f"p99 {words.duration(traffic.p99_ms)}" if traffic.sent else "no requests"
        return Panel("Latency", "ms", canvas.INK, summary, p50, p99)
    if name == "errors":
        line = _rate(traffic, False, end_s)
        summary = f"{traffic.failed:,} in all" if traffic.failed else "none"
        colour = palette.BAD if traffic.failed else palette.NEUTRAL
        return Panel("Errors", "per second", colour, summary, line, stepped=True)
    if name == "goodput":
        line, summary = _rate(traffic, True, end_s), f"mean {words.number(traffic.goodput)}"
        return Panel("Goodput", "ok per second", palette.GOOD, summary, line, stepped=True)
    samples = [sample for sample in variant.gauges.get(name, []) if math.isfinite(sample[1])]
    line = [(at_s, max(values)) for at_s, values in _binned(samples, end_s, GAUGE_BINS).items()]
    kind = gauge(name)
    summary = f"peak {kind.reading(max(y for _, y in line))}" if line else "not measured"
    return Panel(kind.title, kind.unit, palette.STEP_COLOURS[kind.step], summary, line)


def _binned(
    points: Iterable[tuple[float, float]], end_s: float, bins: int
) -> dict[float, list[float]]:
    """The values in each stretch of time that has any, by the stretch's middle."""
    found = defaultdict(list)
    for at_s, value in points:
        found[min(max(int(at_s / end_s * bins), 0), bins - 1)].append(value)
    return {(index + 0.5) * end_s / bins: found[index] for index in sorted(found)}


def _rate(traffic: Traffic, ok: bool, end_s: float) -> Points:
    """Answers a second, by when they came, from the start of each stretch."""
    if not traffic.sent:
        return []
    width_s = end_s / REQUEST_BINS
    rates = [0.0] * REQUEST_BINS
    for request in traffic.requests:
        if (request.cause is None) == ok:
            rates[min(max(int(request.ended_s / width_s), 0), REQUEST_BINS - 1)] += 1 / width_s
    return [(index * width_s, rate) for index, rate in enumerate([*rates, rates[-1]])]


def _draw(axes: "Axes", panel: Panel, top: float, limit: float | None) -> None:
    canvas.caption(axes, ", ".join(filter(None, (panel.title, panel.unit))))
    canvas.caption(axes, panel.summary, right=True)
    # A limit's label sits above its line.
    axes.set_ylim(0, max(top * 1.05, (limit or 0) * 1.25))
    if panel.line:
        xs, ys = zip(*panel.line, strict=True)
        style = "steps-post" if panel.stepped else "default"
        dots = "." if len(xs) < REQUEST_BINS / 2 else ""
        axes.plot(xs, ys, color=panel.colour, drawstyle=style, marker=dots, ms=4)
        if panel.upper:
            highs = [y for _, y in panel.upper]
            axes.plot(xs, highs, color=panel.colour, linestyle=":", linewidth=1)
            axes.fill(xs + xs[::-1], [*ys, *highs[::-1]], color=panel.colour, alpha=0.08, lw=0)
        else:
            outline_xs, outline_ys = axes.lines[-1].get_path().vertices.T  # type: ignore[union-attr]
            axes.fill(
                [xs[0], *outline_xs, xs[-1]],
                [0, *outline_ys, 0],
                color=panel.colour,
                alpha=0.16,
                lw=0,
            )
    if limit is not None:
        axes.axhline(limit, color=canvas.INK, linestyle="--", linewidth=0.8)
        label = f"limit {words.number(limit)}"
        axes.annotate(label, (0, limit), (2, 4), textcoords="offset points")
