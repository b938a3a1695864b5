from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from underload.lab import Route
from underload.learn import Exercise, Guard
from underload.learn.guards import finding
from underload.record import Check

if TYPE_CHECKING:
    from underload.learn.trial import Trial

MOST_SHARE = 0.8

UNSEEN = Route(
    "unseen",
    "/search",
    lambda _, body: body["name"] == "Walnut kettle",
    method="POST",
    body=lambda _: {"text": "Wallnut ketle"},
)


class Spread(Guard):
    """By CPU time, not by requests, so that a pool of processes behind one worker counts too."""

    @contextmanager
    def watch(self, trial: "Trial") -> Iterator[None]:
        before = {each.pid: each.cpu_s for each in trial.processes("app")}
        yield
        self._used = [each.cpu_s - before.get(each.pid, 0) for each in trial.processes("app")]

    async def judge(self, trial: "Trial") -> Check:
        share = max(self._used) / sum(self._used) if any(self._used) else 1
        evidence = f"the busiest process did {share:.0%} of it (at most {MOST_SHARE:.0%})"
        return finding("The work can use more than one core", share <= MOST_SHARE, evidence)


class StillSearches(Guard):
    """The load's searches end in the product's id, so they could be answered without looking."""

    async def judge(self, trial: "Trial") -> Check:
        attempt = await trial.send(UNSEEN, trial.silence_s)
        claim = "A search that the load never sent finds its product"
        return finding(claim, attempt.cause is None, attempt.text or "yes")


EXERCISE = Exercise(
    goal="Searches queue, and a machine with more cores serves them no faster. Let the service use "
    "more than one core: no process may spend over 80% of its CPU time. Speed is not judged, so "
    "any machine will do. Every search must still find the closest product.",
    may_change=["server", "uvicorn.*", "gunicorn.*"],
    guards=[Spread(), StillSearches()],
)
