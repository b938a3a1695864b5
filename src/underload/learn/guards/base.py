"""What a guard is, and how it words its finding."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from underload.record import Check

if TYPE_CHECKING:
    from underload.learn.trial import Trial


def finding(claim: str, holds: bool, evidence: str) -> Check:
    return Check(claim=claim, outcome="holds" if holds else "fails", evidence=evidence)


def all_but(claim: str, answers: Sequence[object], faults: int, fault: str) -> Check:
    """A claim about every right answer. With none there is nothing to judge."""
    if not answers:
        return Check(claim=claim, outcome="not run", evidence="there was no right answer")
    total = f"{len(answers):,}"
    return finding(
        claim, not faults, f"{faults:,} of {total} {fault}" if faults else f"all {total}"
    )


class Guard(ABC):
    connections = 0  # to PostgreSQL, held while the load runs
    stops_the_app = False  # such a guard is judged last

    def watch(self, trial: "Trial") -> AbstractContextManager[object]:
        """Entered once the application has started, and left when the load has ended."""
        return nullcontext()

    @abstractmethod
    async def judge(self, trial: "Trial") -> Check: ...
