"""What a notebook cell displays."""

import html
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from underload.record import Measurement
from underload.report import palette, words

# Said three times to outrank the rules that Jupyter and the themes set for tables and code.
_SCOPE = ".underload" * 3


@dataclass(frozen=True, repr=False)
class Fragment:
    """HTML for a page, and the same as text for a console."""

    html: str
    text: str
    sheets: tuple[str, ...] = ()  # the files in css/ that it needs

    def _repr_html_(self) -> str:
        colours = f"--bad:{palette.BAD};--good:{palette.GOOD};"
        rules = "".join(map(_sheet, dict.fromkeys(("base", *self.sheets))))
        return (
            '<div class="underload tex2jax_ignore mathjax_ignore">'
            f"<style>{_SCOPE}{{{colours}{rules}}}</style>{self.html}</div>"
        )

    def __repr__(self) -> str:
        return words.clean(self.text)


@cache
def _sheet(name: str) -> str:
    css = (Path(__file__).parent / "css" / f"{name}.css").read_text("utf-8")
    return re.sub(r"\s*([{};,])\s*|(:) ", r"\1\2", re.sub(r"/\*.*?\*/", "", css, flags=re.S))


def escape(text: str) -> str:
    return html.escape(words.clean(text))


def joined(parts: Iterable[Fragment], attributes: str = "", gap: str = "\n") -> Fragment:
    every = list(parts)
    return Fragment(
        f"<div{attributes}>{''.join(part.html for part in every)}</div>",
        gap.join(part.text for part in every),
        tuple(sheet for part in every for sheet in part.sheets),
    )


def stacked(parts: Iterable[Fragment]) -> Fragment:
    """One under the other, with room between."""
    return joined(parts, ' class="ul-stack"', "\n\n")


def heading(text: str) -> Fragment:
    return Fragment(f'<div class="ul-title">{escape(words.unbroken(text))}</div>', text)


def remark(text: str) -> Fragment:
    return Fragment(f'<div class="ul-aside">{escape(text)}</div>', text)


def figure(title: str, measure: str, body: Fragment, notes: Iterable[str] = ()) -> Fragment:
    """A picture under its finding and its units, with any small print below."""
    return joined(
        [heading(title), remark(measure), body, *map(remark, notes)],
        f' class="ul-figure" role="figure" aria-label="{escape(title)}"',
    )


def variant_name(variant: Measurement) -> str:
    return with_role(f"<b>{escape(variant.name)}</b>", variant.role)


def with_role(name_html: str, role: str) -> str:
    """The tag by which before and after are known in every table and picture."""
    if role == "other":
        return name_html
    return (
        f'{name_html} <span class="ul-tag" style="--c:{palette.ROLE_COLOURS[role]}">{role}</span>'
    )
