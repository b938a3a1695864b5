"""A figure against the setting that a sweep varies, with each curve's knee."""

import math
from collections.abc import Callable, Sequence
from itertools import cycle, pairwise
from typing import TYPE_CHECKING, NamedTuple

from underload.record import Measurement, Record
from underload.report import figures, palette, selection, words
from underload.report.charts import canvas
from underload.report.html.fragment import Fragment, escape, figure, with_role
from underload.report.knee import knee

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Points that span more than this would crowd one end of a linear axis.
MOST_LINEAR_SPAN = 16

_MARKERS = {"●": "o", "■": "s", "▲": "^", "◆": "D", "▼": "v"}


class Curve(NamedTuple):
    name: str
    role: str
    shape: str
    xs: list[float]
    ys: list[float]

    @property
    def colour(self) -> str:
        return canvas.INK if self.role == "other" else palette.ROLE_COLOURS[self.role]


def sweep(
    record: Record,
    names: Sequence[str],
    y: Callable[[Measurement], float],
    label: str,
    predicted: Callable[[float], float] | None,
    title: str | None,
) -> Fragment:
    series = selection.sweeps(record, names)
    points = [variant for members in series.values() for variant in members]
    swept = str(points[0].swept)
    curves = []
    for (name, members), shape in zip(series.items(), cycle(_MARKERS)):
        pairs = sorted(
            (selection.swept_value(each), y(each)) for each in members if not each.not_run
        )
        pairs = [pair for pair in pairs if math.isfinite(pair[1])]
        role = selection.role_of(members)
        if pairs:
            curves.append(Curve(name, role, shape, [x for x, _ in pairs], [y for _, y in pairs]))
    notes = [f"{each.name}: {figures.absence(each)}." for each in points if each.not_run]
    if not curves:
        return figure("Nothing was measured.", label, Fragment("", ""), notes)
    text = "\n".join(
        f"{curve.name}: "
        + ", ".join(f"{words.number(y)} at {x:g}" for x, y in zip(curve.xs, curve.ys, strict=True))
        for curve in curves
    )
    with canvas.panels(1, canvas.WIDE, 160) as (axes,):
        _draw(axes, curves, predicted)
        axes.set_xlabel(words.clean(swept) + (" (log scale)" if axes.get_xscale() == "log" else ""))
        drawing = canvas.svg(axes, f"{label} against {swept}. {text}")
    legend = "".join(
        f'<span><b style="--c:{curve.colour.replace(canvas.INK, "currentColor")}">{curve.shape}</b>'
        f" {with_role(escape(curve.name), curve.role)}</span>"
        for curve in curves
    ) + ("<span>╌╌ predicted</span>" if predicted else "")
    html = f'<div class="ul-legend">{legend}</div><div class="ul-charts ul-wide">{drawing}</div>'
    return figure(
        title or _finding(curves[0], swept), label, Fragment(html, text, ("chart",)), notes
    )


def _is_logarithmic(xs: Sequence[float]) -> bool:
    return min(xs) > 0 and max(xs) / min(xs) > MOST_LINEAR_SPAN


def _knee_as_drawn(curve: Curve) -> float | None:
    """A log scale places a knee better, but it also bends a straight line, which has none."""
    if knee(curve.xs, curve.ys) is None:
        return None
    places = [math.log(x) for x in curve.xs] if _is_logarithmic(curve.xs) else curve.xs
    bend = knee(places, curve.ys)
    return None if bend is None else curve.xs[places.index(bend)]


def _finding(curve: Curve, swept: str) -> str:
    bend = _knee_as_drawn(curve)
    if bend is None:
        first, last = words.number(curve.ys[0]), words.number(curve.ys[-1])
        span = f"{swept} goes from {curve.xs[0]:g} to {curve.xs[-1]:g}"
        return f"As {span}, “{curve.name}” goes from {first} to {last}."
    height = words.number(curve.ys[curve.xs.index(bend)])
    return f"“{curve.name}” has its knee where {swept} is {bend:g}, at {height}."


def _draw(
    axes: "Axes", curves: Sequence[Curve], predicted: Callable[[float], float] | None
) -> None:
    xs = sorted({x for curve in curves for x in curve.xs})
    if _is_logarithmic(xs):
        axes.set_xscale("log")
        axes.minorticks_off()
    axes.set_xticks(xs, [canvas.tick(x) for x in xs])
    if predicted:
        # A formula may hold only for whole workers or connections.
        whole = all(isinstance(x, int) for x in xs)
        between = [low + (high - low) * at / 12 for low, high in pairwise(xs) for at in range(12)]
        dense = sorted({*xs, *(round(x) if whole else x for x in between)})
        axes.plot(dense, list(map(predicted, dense)), "--", color=canvas.INK, alpha=0.6, lw=1)
    for curve in curves:
        marker = _MARKERS[curve.shape]
        axes.plot(curve.xs, curve.ys, color=curve.colour, marker=marker, ms=4.5, clip_on=False)
        if (bend := _knee_as_drawn(curve)) is not None:
            point = bend, curve.ys[curve.xs.index(bend)]
            axes.plot(*point, "o", color=curve.colour, ms=12, fillstyle="none", clip_on=False)
            axes.annotate(
                f"knee at {bend:g}", point, (9, 14), textcoords="offset points", ha="right"
            )
    axes.set_ylim(min(0, *(y for curve in curves for y in curve.ys)), None)
