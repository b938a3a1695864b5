"""A learner's name for a drill's fault, judged without giving the right one away."""

from dataclasses import dataclass
from typing import Self

from underload.diagnose.causes import CAUSES, Cause
from underload.errors import UnderloadError, unknown
from underload.learn.guards import finding
from underload.record import Check
from underload.steps import STEPS, Step

FIVE_STEPS = STEPS[:5]


@dataclass(frozen=True)
class Guess:
    cause: Cause
    step: Step | None

    @classmethod
    def parse(cls, cause: str | None, step: str | None) -> Self | None:
        """A slip of the keyboard is an error, and so costs no try."""
        if cause is None:
            if step is not None:
                raise UnderloadError("A step goes with a cause. Name that too.")
            return None
        name = "-".join(cause.lower().replace("_", " ").split())
        if name not in CAUSES:
            error = unknown("cause", name, CAUSES)
            raise UnderloadError(f"{error} `underload drill --causes` explains each.")
        if step is None:
            return cls(CAUSES[name], None)
        for number, each in enumerate(FIVE_STEPS, 1):
            if step.strip().lower() in (each, str(number)):
                return cls(CAUSES[name], each)
        raise unknown("step", step, FIVE_STEPS)

    def judge(self, truth: Cause) -> list[Check]:
        evidence = self.cause.name
        if self.cause != truth:
            evidence = (
                f"it is not {self.cause.name}, which means: {self.cause.meaning} Hold your run "
                f"against the one in book/{self.cause.chapter}.md"
            )
        checks = [finding("You named the cause", self.cause == truth, evidence)]
        if self.step:
            wrong = f"it is not at {self.step}. The time can pile up a step away from its cause"
            is_right = self.step == truth.step
            checks.append(finding("You named its step", is_right, self.step if is_right else wrong))
        return checks


def choices() -> list[dict[str, str]]:
    """Every cause that has a name, whether or not a drill has it."""
    return [{"step": c.step, "cause": c.name, "meaning": c.meaning} for c in CAUSES.values()]
