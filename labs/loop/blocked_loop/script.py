"""Ask aiomonitor, while the load runs, what the loop's thread is doing."""

import asyncio

from underload.lab.scene import Scene

SAMPLES = 5


async def sample_the_stack(scene: Scene) -> None:
    async def trace_at(seconds: float) -> str:
        await asyncio.sleep(seconds)
        return await scene.aiomonitor("stacktrace")

    load = asyncio.create_task(scene.load())
    # One trace could catch any line. A line that is in most of them is where the time goes.
    traces = await asyncio.gather(*(trace_at(0.25 + 0.17 * turn) for turn in range(SAMPLES)))
    await load
    places = [_last_line_of_ours(trace) for trace in traces]
    commonest = max(places, key=places.count)
    scene.notes["stacktrace"] = traces[places.index(commonest)]
    scene.notes["traces taken"] = SAMPLES
    scene.notes["traces alike"] = places.count(commonest)


def _last_line_of_ours(trace: str) -> list[str]:
    return [line for line in trace.splitlines() if "blocked_loop" in line][-1:]
