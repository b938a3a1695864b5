"""A target for CPU time that means the same on any machine: a share of the original's."""

import asyncio
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from underload.lab.plan import DEFAULTS
from underload.learn.guards import Guard, finding
from underload.load.flow import Flow
from underload.paths import LABS
from underload.record import Check

if TYPE_CHECKING:
    from underload.learn.trial import Trial
    from underload.stack.service import Service


@dataclass(kw_only=True)
class Cheaper(Guard):
    """Starts the lab's own application beside the learner's, and loads the two in short turns.

    A machine's speed drifts from second to second, and turns share that out fairly.
    """

    lab_folder: Path
    route: str
    most: float  # of the original's CPU time a request
    turns: int
    requests: int  # in each turn
    clients: int = 1

    async def judge(self, trial: "Trial") -> Check:
        from underload.stack.app import App
        from underload.stack.keeper import Keeper

        site = replace(trial.stack.site, code=(self.lab_folder, LABS))
        original = App("app-2", site, Keeper())
        try:
            original.launch({**DEFAULTS, **trial.lab.settings})
            await asyncio.to_thread(original.wait_until_ready)
            return await self._compare(trial, trial.stack.running["app"][0], original)
        finally:
            original.stop()

    async def _compare(self, trial: "Trial", yours: "Service", original: "Service") -> Check:
        from underload.load.generator import Generator

        claim = f"Each {self.route} request takes less CPU than it did"
        route = next(each for each in trial.lab.routes if each.name == self.route)
        flow = Flow(route, trial.silence_s, trial.silence_s, self.clients, requests=self.requests)
        loads = {app: Generator(trial.stack.site.http_url(app.name)) for app in (yours, original)}
        before: dict[Service, float] = {}
        for turn in range(self.turns + 1):
            for app, load in loads.items():
                await load.run([flow])
                if failed := next((each for each in load.attempts if each.cause), None):
                    whose = "your" if app is yours else "the original"
                    return finding(claim, False, f"{whose} application failed: {failed.text}")
                if turn == 0:  # it was only to warm up
                    load.attempts.clear()
                    before[app] = app.keeper.cpu_s()
        now, was = (
            1000 * (app.keeper.cpu_s() - before[app]) / len(load.attempts)
            for app, load in loads.items()
        )
        evidence = f"{now:.3g} ms against {was:.3g}, or {now / was:.0%} (at most {self.most:.0%})"
        return finding(claim, now <= self.most * was, evidence)
