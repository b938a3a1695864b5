"""The five-step path, with "you are here"."""

from underload.errors import unknown
from underload.report import palette
from underload.report.html.bars import step_mark
from underload.report.html.fragment import Fragment
from underload.steps import STEP_TITLES, Step

_QUEUES: dict[Step, str] = {
    "connection": "Connections wait in the listen backlog",
    "loop": "Ready tasks wait for a busy loop",
    "routing": "Sync code waits for a thread",
    "pool": "Handlers wait for a connection",
    "database": "Queries wait for PgBouncer, a lock or a core",
}


def path(step: Step | None = None, queues: bool = False) -> Fragment:
    """The path of a request. With `queues`, each step says what can wait there."""
    if step is not None and step not in _QUEUES:
        raise unknown("step on the path", step, _QUEUES)
    items, text = "", []
    for each, queue in _QUEUES.items():
        here = each == step
        items += (
            f'<div role="listitem" style="--c:{palette.STEP_COLOURS[each]}"'
            + (' aria-current="step">' if here else ">")
            + step_mark(each)
            + f'<span class="ul-step" data-step="{each}">{STEP_TITLES[each]}</span>'
            + (' <span class="ul-here">you are here</span>' if here else "")
            + (f' <span class="ul-aside">{queue}</span>' if queues else "")
            + "</div>"
        )
        name = f"{palette.STEP_MARKS[each]} {STEP_TITLES[each]}{' (you are here)' if here else ''}"
        text.append(f"{name}: {queue}" if queues else name)
    kind = "ul-path ul-queues" if queues else "ul-path"
    html = f'<div class="{kind}" role="list" aria-label="The five steps of a request">{items}</div>'
    return Fragment(html, ("\n" if queues else " → ").join(text), ("path",))
