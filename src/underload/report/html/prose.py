"""Sentences: a chapter's measured prose, and a run's verdict."""

from inspect import cleandoc

from markdown_it import MarkdownIt

from underload.record import Machine, Record
from underload.report import palette, words
from underload.report.html.fragment import Fragment, escape, joined, remark

MARKDOWN = MarkdownIt("commonmark", {"html": False})


def say(markdown: str) -> Fragment:
    """Markdown as body text, for an f-string that holds measured numbers. HTML stays text."""
    text = cleandoc(markdown).strip()
    html = MARKDOWN.render(words.unbroken(text))
    return Fragment(f'<div class="ul-say">{html}</div>', text)


def conditions(record: Record) -> Fragment:
    facts = " · ".join(words.conditions(record) + words.versions(record.machine))
    return joined(map(remark, [*words.cautions(record), facts]))


def measured_on(machine: Machine, where: str) -> Fragment:
    """The same small print, for a measurement that is not a lab's."""
    return remark(" · ".join([where, words.count(machine.cores, "core"), *words.versions(machine)]))


def checks(record: Record) -> Fragment:
    items, text = "", []
    for check in record.checks:
        mark = palette.OUTCOME_MARKS[check.outcome]
        evidence = (
            check.evidence if check.outcome == "holds" else f"{check.outcome}: {check.evidence}"
        )
        items += (
            f'<div role="listitem" style="--c:{palette.OUTCOME_COLOURS[check.outcome]}">'
            f'<b class="ul-ink" role="img" aria-label="{check.outcome}">{mark}</b>'
            f'<div>{escape(check.claim)}<div class="ul-aside">{escape(evidence)}</div></div></div>'
        )
        text.append(f"{mark} {check.claim}  {evidence}")
    small_print = conditions(record)
    listing = f'<div role="list">{items}</div>' if items else ""
    if record.verdict == "holds":
        listing = f"<details><summary>Show them, with the evidence</summary>{listing}</details>"
    html = (
        f'<div class="ul-checks" style="--c:{palette.OUTCOME_COLOURS[record.verdict]}">'
        f'<div><b>Verdict: <span class="ul-ink">{record.verdict}</span></b>, '
        f"{words.verdict(record)}.</div>" + listing + small_print.html + "</div>"
    )
    verdict = f"Verdict: {record.verdict}, {words.verdict(record)}."
    return Fragment(html, "\n".join([verdict, *text, small_print.text]), ("checks",))
