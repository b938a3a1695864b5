"""The words in which a lab.py is written."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Literal, Protocol

from underload.load.flow import Route
from underload.stack.settings import Settings, Value
from underload.steps import Step

if TYPE_CHECKING:
    from underload.record import Measurement

Changes = Mapping[str, Value | None]  # None takes a setting away


class Results(Protocol):
    def __getitem__(self, variant: str, /) -> "Measurement": ...


@dataclass(frozen=True)
class Variant:
    """One state of the service: the variant before it, or `based_on`, with one thing changed."""

    name: str
    title: str
    changes: Changes = field(default_factory=dict)
    _: KW_ONLY
    role: Literal["before", "after", "other"] = "other"
    based_on: str | None = None
    script: str | None = None  # a function in the lab's script.py that runs in the load's place
    requires: Mapping[str, str] = field(default_factory=dict)  # least versions, by program
    series: str | None = None
    swept: str | None = None


def sweep(
    variant: Variant,
    setting: str,
    values: Sequence[Value],
    *,
    role_at: Value | None = None,
) -> list[Variant]:
    """The variant at each value of one setting, as NAME-VALUE. Only one point keeps its role."""
    points: list[Variant] = []
    for value in values:
        points.append(
            replace(
                variant,
                name=f"{variant.name}-{value}",
                changes={**variant.changes, setting: value},
                role=variant.role if value == role_at else "other",
                based_on=points[-1].name if points else variant.based_on,
                series=variant.name,
                swept=setting,
            )
        )
    return points


@dataclass(frozen=True)
class Expect:
    """A claim that the chapter makes, as a measured value and its bounds.

    With no bound the value must be true.
    """

    claim: str
    measure: Callable[[Results], object]
    _: KW_ONLY
    at_least: float | None = None
    at_most: float | None = None
    equals: object = None
    matches: str | None = None  # a regular expression, searched for in the value


@dataclass(frozen=True, kw_only=True)
class Lab:
    title: str
    order: int  # within its part of the book
    settings: Settings  # what the first variant changes
    routes: Sequence[Route]
    variants: Sequence[Variant]
    expectations: Sequence[Expect]
    piles_up_at: Step | None  # the largest step in the `before` variant; None if there is no queue
    hints: tuple[str, str, str]  # from a nudge to nearly the answer
    focus: str | None = None  # the route whose figures tell the story
    seed: str | None = None  # an SQL file that runs once, after the shop's schema
    core: bool = False  # on the half-day path
