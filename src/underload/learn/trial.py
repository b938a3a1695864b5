"""A learner's application under load. Unlike a lab's, it may never answer."""

import asyncio
import time

from underload.lab.declare import Changes, Lab
from underload.lab.scene import Scene
from underload.learn import autopsy
from underload.load.generator import Attempt
from underload.stack.stack import Stack

FROM_NGINX = (502, 504)
SUSPICIOUS_SILENCE_S = 1


class Trial(Scene):
    def __init__(self, lab: Lab, stack: Stack, silence_s: float) -> None:
        super().__init__(lab, stack)
        self.silence_s = silence_s
        self.stuck: str | None = None  # how that showed
        self.gauges: dict[str, list[tuple[float, float]]] = {}  # once the load has ended
        self.bodies: dict[str, bytes] = {}
        self.generator.bodies = self.bodies

    def answers(self, *routes: str) -> list[tuple[Attempt, bytes]]:
        """The right answers on these routes, with their bodies."""
        right = (a for a in self.generator.attempts if a.route in routes and a.cause is None)
        return [(attempt, self.bodies[attempt.id]) for attempt in right]

    async def load(self, changes: Changes | None = None) -> None:
        """Send the load, but give up on an application that has fallen silent."""
        if self.stuck:
            return
        sending = asyncio.create_task(super().load(changes))
        while not sending.done() and self._silence() < self.silence_s:
            await asyncio.wait([sending], timeout=0.2)
        silence = self._silence()
        gave_up = sending.cancel()
        await asyncio.wait([sending])
        if not gave_up:
            sending.result()
        # Impatient clients end a load early, so a shorter silence counts if the code is to blame.
        if silence >= min(SUSPICIOUS_SILENCE_S, self.silence_s):
            place = await asyncio.to_thread(autopsy.where_stuck, self.stack)
            if place or gave_up:
                where = place or "None of your code is running, so it is waiting for something"
                self.stuck = f"no answer for {silence:.1f} s. {where}"

    def _silence(self) -> float:
        """How long the first request since the last answer has been out."""
        attempts = self.generator.attempts
        answered = (a.ended or time.monotonic() for a in attempts if _is_answered(a))
        last = max(answered, default=0)
        waiting = (a for a in attempts if not _is_answered(a) and a.cause != "aborted")
        since = [max(a.sent, last) for a in waiting if not a.ended or a.sent > last]
        return time.monotonic() - min(since) if since else 0


def _is_answered(attempt: Attempt) -> bool:
    return attempt.status is not None and attempt.status not in FROM_NGINX
