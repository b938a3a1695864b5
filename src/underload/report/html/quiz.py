"""A question whose choices open to say why they are right or wrong.

Each choice is a <details>, which needs no script and no id. So it works by keyboard, in a notebook
that is not trusted, and twice on one page.
"""

import re
from collections.abc import Callable
from string import ascii_uppercase

from underload.questions import Choice, Question
from underload.report.html.fragment import Fragment, escape
from underload.report.html.prose import MARKDOWN
from underload.report.words import unbroken

_PAGE_LINK = re.compile(
    r'<a href="(?P<page>[^":#]*\.md)(?P<section>[^"]*)">(?P<words>.*?)</a>', re.DOTALL
)
# Sphinx's search leaves elements of this class out of its excerpts.
_NOT_IN_EXCERPTS = "headerlink"


def question(asked: Question, label: str, address_of: Callable[[str], str | None]) -> Fragment:
    """`address_of` says where a link to one of the book's .md pages leads, if anywhere."""
    lettered = list(zip(ascii_uppercase, asked.choices, strict=False))
    html = (
        f'<div class="ul-quiz" role="group" aria-label="{escape(label)}">\n'
        f'<div class="ul-label">{escape(label)}</div>\n'
        f'<div class="ul-ask">{MARKDOWN.render(asked.ask)}</div>\n'
        + "".join(_choice(letter, choice) for letter, choice in lettered)
        + "</div>"
    )
    text = [
        f"{label}. {asked.ask}",
        "\n".join(f"  {letter}. {choice.text}" for letter, choice in lettered),
        "Choose before you read on.",
        *(f"{letter}. {_verdict(choice)}. {choice.why}" for letter, choice in lettered),
    ]
    html = unbroken(html)

    def relink(link: re.Match[str]) -> str:
        address = address_of(link["page"])
        if address is None:
            return link["words"]
        return f'<a href="{escape(address)}{link["section"]}">{link["words"]}</a>'

    return Fragment(_PAGE_LINK.sub(relink, html), "\n\n".join(text), ("quiz",))


def _choice(letter: str, choice: Choice) -> str:
    verdict = _verdict(choice)
    why = MARKDOWN.render(f"**{verdict}.** {choice.why}")
    return (
        f'<details class="ul-{verdict.lower()}"><summary><span class="ul-letter">{letter}</span> '
        f"<span>{MARKDOWN.renderInline(choice.text)}</span></summary>\n"
        f'<div class="ul-why {_NOT_IN_EXCERPTS}">{why}</div></details>\n'
    )


def _verdict(choice: Choice) -> str:
    return "Right" if choice.right else "Wrong"
