"""The words in which an exercise.py is written."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from underload.lab.declare import Changes, Expect
from underload.learn.guards import Guard
from underload.record import Measurement

YOURS = "yours"  # the only variant in the record of a check


def target(
    claim: str,
    measure: Callable[[Measurement], object],
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    equals: object = None,
) -> Expect:
    """A figure of the learner's run, and its bounds. With no bound it must be true."""
    return Expect(
        claim, lambda run: measure(run[YOURS]), at_least=at_least, at_most=at_most, equals=equals
    )


@dataclass(frozen=True, kw_only=True)
class Exercise:
    goal: str  # what to reach, with its numbers, and what must stay true. Never how
    guards: Sequence[Guard]  # evidence that the work was really done
    targets: Sequence[Expect] = ()
    # Names, or patterns such as "uvicorn.*". Every other setting is held fixed.
    # "sql" gives the learner a migration.sql.
    may_change: Sequence[str] = ()
    served: Mapping[str, float] = field(default_factory=dict)  # least share by route; default all
    start: str | None = None  # the variant to start from; by default the `before` one
    solution: str | None = None  # by default the first `after` one
    changes: Changes = field(default_factory=dict)  # to both of them, such as a shorter load
    script: str | None = None  # a function in the lab's script.py that runs in the load's place
    hints: tuple[str, str, str] | None = None  # by default the lab's
    silence_s: float = 2.5  # with no answer for this long, the application counts as stuck
