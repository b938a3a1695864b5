"""Is the slow work still done?"""

import asyncio
import secrets
import signal
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from underload.learn.guards.base import Guard, all_but, finding
from underload.record import Check

if TYPE_CHECKING:
    from underload.learn.trial import Trial


@dataclass
class SlowQuery(Guard):
    """Against a dropped or shortened query: PostgreSQL must spend `seconds` on each answer."""

    route: str
    seconds: float
    stops_the_app = True

    async def judge(self, trial: "Trial") -> Check:
        # A backend reports its time when it likes, but at the latest when it ends.
        await trial.stop("app", signal.SIGKILL)
        end_all = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'shop'"
        while await trial.sql(end_all, admin=True):
            await asyncio.sleep(0.02)
        active = "SELECT active_time FROM pg_stat_database WHERE datname = 'shop'"
        spent = (await trial.sql(active, admin=True))[0]["active_time"] / 1000
        answers = trial.answers(self.route)
        claim = f"Each {self.route} request still runs its {self.seconds:g} s query"
        least = 0.95 * self.seconds
        if spent < least * len(answers):
            evidence = f"PostgreSQL worked for {spent:.2f} s on {len(answers):,} answers"
            return finding(claim, False, evidence)
        early = sum(attempt.ended - attempt.sent < least for attempt, _ in answers)
        return all_but(claim, answers, early, "were answered sooner than that")


@dataclass
class AsksProvider(Guard):
    """Against a dropped call: the provider must answer each request's reference while it runs."""

    route: str
    reference: str = "order-{n}"
    once: bool = False  # a second call for one reference would charge the customer twice
    passes_on: bool = True  # the provider's status is in the answer; tried with a random one

    async def judge(self, trial: "Trial") -> Check:
        claim = f"Each {self.route} answer comes from the payment provider"
        calls = defaultdict(list)
        for reference, at in await self._audit(trial, {}):
            calls[reference].append(at)
        answers = trial.answers(self.route)
        unasked = sum(
            not any(a.sent <= at <= a.ended for at in calls[self.reference.format(n=a.n)])
            for a, _ in answers
        )
        if self.once and (twice := sum(len(times) > 1 for times in calls.values())):
            return finding(claim, False, f"{twice:,} references were sent to it more than once")
        if answers and not unasked and self.passes_on and (fault := await self._try_one(trial)):
            return finding(claim, False, fault)
        return all_but(claim, answers, unasked, "did not wait for it")

    async def _try_one(self, trial: "Trial") -> str | None:
        route = next(each for each in trial.lab.routes if each.name == self.route)
        following = trial.generator.begin(route).n + 1
        n = (following - 1) % route.cycle + 1 if route.cycle else following
        status = f"held-{secrets.token_hex(3)}"
        await self._audit(trial, {self.reference.format(n=n): status})
        attempt = await trial.send(route, timeout=trial.silence_s)
        del trial.generator.attempts[-2:]
        if status.encode() in trial.bodies.get(attempt.id, b""):
            return None
        instead = f": {attempt.text}" if attempt.cause else ""
        return f"it gave one payment the status {status}, which the client never saw{instead}"

    async def _audit(self, trial: "Trial", unusual: dict[str, str]) -> Any:
        url = f"{trial.stack.site.http_url('payments')}/audit"
        async with trial.generator.session() as session, session.post(url, json=unusual) as answer:
            return await answer.json()
