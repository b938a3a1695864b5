"""Panels to draw on, and their SVG in the page's own text colour and font."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from underload.errors import UnderloadError
from underload.report import words
from underload.report.html.fragment import escape

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Whatever is drawn in this colour takes the colour of the text around it.
INK = "#010203"

# In points. chart.css sizes the text for these two widths.
WIDE, NARROW = 400, 270
_LEFT, _RIGHT, _ABOVE, _BELOW = 36, 8, 32, 34


@contextmanager
def panels(count: int, width: int, height: int) -> Iterator[list["Axes"]]:
    """Panels one above the other on one x axis, untouched by the notebook's own chart style."""
    try:
        from matplotlib import style
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator
    except ImportError:
        raise UnderloadError(
            "Charts need matplotlib. Install the notebook extra: "
            "pip install 'fastapi-under-load[notebook]'"
        ) from None
    look = {
        "svg.fonttype": "none",
        "text.parse_math": False,
        "font.size": 9,
        "lines.linewidth": 1.4,
    }
    with style.context(["default", look]):
        total = count * (height + _ABOVE) + _BELOW
        figure = Figure(figsize=(width / 72, total / 72))
        figure.subplots_adjust(
            _LEFT / width,
            _BELOW / total,
            1 - _RIGHT / width,
            1 - _ABOVE / total,
            0,
            _ABOVE / height,
        )
        every = list(figure.subplots(count, sharex=True, squeeze=False)[:, 0])
        for axes in every:
            axes.set_frame_on(False)
            axes.tick_params(length=0, pad=5)
            axes.grid(axis="y", color=INK, alpha=0.15, linewidth=0.6, clip_on=False)
            axes.set_axisbelow(True)
            axes.yaxis.set_major_locator(MaxNLocator(2 if height < 100 else 5, steps=[1, 2, 5, 10]))
            axes.yaxis.set_major_formatter(lambda value, _: tick(value))
        yield every


def tick(value: float) -> str:
    if abs(value) >= 10_000:
        return f"{value / 1000:g}k"
    return f"{value:,g}"


def caption(axes: "Axes", text: str, right: bool = False) -> None:
    """Text above a panel: flush with the drawing's left edge, or with the panel's right."""
    axes.annotate(
        words.clean(text),
        (1 if right else 0, 1),
        (0 if right else -_LEFT, 8),
        xycoords="axes fraction",
        textcoords="offset points",
        ha="right" if right else "left",
        alpha=0.8 if right else None,
    )


def svg(axes: "Axes", description: str) -> str:
    """The drawing that holds this panel, without what a page does not need."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    file = io.StringIO()
    figure.savefig(file, format="svg", transparent=True)
    drawing = file.getvalue()
    box = re.findall(r'viewBox="[^"]*"', drawing)[0]
    body = drawing[drawing.index("</defs>") + len("</defs>") : drawing.rindex("</svg>")]
    # Nothing strays outside a panel. Markers keep their ids, which are random and cannot collide.
    body = re.sub(r"<clipPath.*?</clipPath>|</?g\b[^>]*>", "", body, flags=re.S)
    body = re.sub(r"<[^>]*>", lambda tag: _slim(tag[0]), body)
    body = re.sub(r">\s+<", "><", body).strip()
    return f'<svg {box} role="img" aria-label="{escape(description)}">{body}</svg>'


def _slim(tag: str) -> str:
    tag = re.sub(
        r' clip-path="[^"]*"| transform="rotate\(-?0 [^"]*"|font[\w-]*: [^;"]*;? ?', "", tag
    )
    tag = re.sub(r"(?<!opacity: )\b\d+\.\d{2,}", lambda number: f"{float(number[0]):.1f}", tag)
    return re.sub(r"\s+L |\s+", " ", tag).replace(INK, "currentColor")
