"""A load that goes on, and a measurement of each second of it."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from underload.lab.measure import Script, sampling
from underload.lab.plan import lasting
from underload.lab.scene import Scene
from underload.load.flow import LIMITS
from underload.observe.join import observed
from underload.observe.journal import Tail
from underload.stack.app import journal_folder

FRAME_S = 1
BEHIND_S = 0.25  # by then the workers have written it down


async def keep_sending(scene: Scene, script: Script | None) -> None:
    """A steady load is stretched. A script, or a load with a count, is repeated."""
    steady = lasting(scene.settings, LIMITS["duration"][1])
    while True:
        await (script(scene) if script else scene.load(steady))
        await asyncio.sleep(0.1)


async def frames(scene: Scene, until: float) -> AsyncIterator[dict[str, Any]]:
    """The requests that ended in each second or, if none did, those that are still out."""
    generator, tail = scene.generator, Tail(journal_folder(scene.stack.site))
    with sampling(scene.stack) as samples:
        began = time.monotonic()
        while began < until - BEHIND_S:
            ended = began + FRAME_S
            await asyncio.sleep(ended + BEHIND_S - time.monotonic())
            attempts = generator.attempts
            seen = tail.since(min([began, *(attempt.sent for attempt in attempts)]))
            shown = [a for a in attempts if 0 < a.ended <= ended] or [
                replace(a, ended=ended, cause="unfinished", text="No answer yet.")
                for a in attempts
                if a.sent < ended
            ]
            recent = [[each for each in source if began <= each[0] < ended] for source in samples]
            yield {**observed(shown, seen, recent, began, ended), "window_s": (0, FRAME_S)}
            attempts[:] = [a for a in attempts if not 0 < a.ended <= ended]
            generator.lags_s.clear()
            began = ended
