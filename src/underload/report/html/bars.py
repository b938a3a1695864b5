"""Horizontal bars: where the time went, and any one figure across variants."""

import math
from collections.abc import Sequence

from underload.record import Measurement
from underload.report import figures, palette, split, words
from underload.report.html.fragment import Fragment, escape, figure, variant_name
from underload.steps import STEP_TITLES, Step

# Of the longest bar: how wide a segment must be to be seen, numbered and named on a phone.
LEAST_DRAWN = 0.001
LEAST_MARKED = 0.05
LEAST_NAMED = 0.3


def step_mark(step: Step) -> str:
    return f'<span class="ul-mark" aria-hidden="true">{palette.STEP_MARKS[step]}</span>'


def steps(variants: Sequence[Measurement], route: str | None, title: str | None) -> Fragment:
    shown = split.splits(variants, route)
    longest_ms = max((each.total_ms for each in shown), default=0)
    html, text = "", []
    for each in shown:
        if not each.ms:
            html += _row(each.variant, "", f'<div class="ul-aside">{escape(each.absence)}</div>')
            text.append(f"{words.label(each.variant)}: {each.absence}")
            continue
        segments = "".join(
            _segment(step, ms / longest_ms)
            for step, ms in each.ms.items()
            if ms / longest_ms >= LEAST_DRAWN or step == each.largest
        )
        parts = "".join(
            f'<div style="--c:{palette.STEP_COLOURS[step]}"'
            + (' class="ul-largest">' if step == each.largest else ">")
            + f"{step_mark(step)}<span>{STEP_TITLES[step]}</span> "
            f"<span>{escape(words.duration(ms))}</span></div>"
            for step, ms in each.ms.items()
        )
        total = words.duration(each.total_ms)
        html += _row(each.variant, total, f'{_track(segments)}<div class="ul-parts">{parts}</div>')
        listed = ", ".join(f"{STEP_TITLES[s]} {words.duration(ms)}" for s, ms in each.ms.items())
        text.append(f"{words.label(each.variant)}: {total} = {listed}")
    body = Fragment(html, "\n".join(text), ("bars",))
    return figure(title or split.finding(shown), split.measure(route), body, split.caveats(shown))


def bars(values: Sequence[tuple[Measurement, float]], label: str, title: str | None) -> Fragment:
    known = [(variant, value) for variant, value in values if math.isfinite(value)]
    longest = max((value for _, value in known), default=0)
    html, text = "", []
    for variant, value in values:
        if math.isfinite(value):
            reading = words.number(value)
            width = value / longest if value > 0 else 0
            colour = palette.ROLE_COLOURS[variant.role]
            bar = f'<span style="--c:{colour};width:{width:.2%}"></span>' if width else ""
            html += _row(variant, reading, _track(bar, "ul-thin"))
        else:
            reading = figures.absence(variant) if not variant.sent else "not measured"
            html += _row(variant, "", f'<div class="ul-aside">{escape(reading)}</div>')
        text.append(f"{words.label(variant)}: {reading}")
    return figure(title or _range(known), label, Fragment(html, "\n".join(text), ("bars",)))


def _range(known: Sequence[tuple[Measurement, float]]) -> str:
    if not known:
        return "Nothing was measured."
    ordered = sorted(known, key=lambda pair: pair[1])
    low, high = (
        f"{words.number(value)} in {words.name(each)}" for each, value in (ordered[0], ordered[-1])
    )
    return f"{low}." if len(known) == 1 else f"From {low} to {high}."


def _segment(step: Step, width: float) -> str:
    name = palette.STEP_MARKS[step] if width >= LEAST_MARKED else ""
    if width >= LEAST_NAMED:
        name = f"{name} {STEP_TITLES[step]}".removeprefix("· ")
    return f'<span style="--c:{palette.STEP_COLOURS[step]};width:{width:.2%}">{name}</span>'


def _track(segments: str, kind: str = "") -> str:
    """Hidden from screen readers, because the same figures stand beside it as text."""
    return f'<div class="ul-track {kind}" aria-hidden="true">{segments}</div>'


def _row(variant: Measurement, reading: str, below: str) -> str:
    return (
        f'<div class="ul-bar"><div class="ul-label"><span>{variant_name(variant)} '
        f'<span class="ul-aside">{escape(variant.title)}</span></span> '
        f"<b>{escape(reading)}</b></div>{below}</div>"
    )
