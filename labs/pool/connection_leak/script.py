"""Stop the traffic, then see what is still checked out and who has it."""

import asyncio
import re

from underload.lab.scene import Scene

QUIET_S = 0.7  # longer than a whole export, and than the pool's timeout
MOST_LOADS = 5

ACTIVITY = """\
SELECT state, now() - state_change AS since, left(query, 22) AS last_query
FROM pg_stat_activity
WHERE usename = current_user AND pid <> pg_backend_pid()
ORDER BY since DESC"""


async def go_quiet(scene: Scene) -> None:
    await scene.load()
    await asyncio.sleep(QUIET_S)
    scene.notes["pg_stat_activity"] = await scene.psql(ACTIVITY)


async def find_the_holder(scene: Scene) -> None:
    await go_quiet(scene)
    tasks = (await scene.aiomonitor("ps")).splitlines()
    readers = [line for line in tasks if "read_ahead" in line]
    scene.notes["ps"] = "\n".join(" ".join(line.strip("|- ").split()) for line in readers)
    for line in readers[:1]:
        task_id = re.findall(r"\d+", line)[0]
        scene.notes["where"] = await scene.aiomonitor(f"where {task_id}")


async def await_the_collector(scene: Scene) -> None:
    """The collector runs after so many allocations, so keep the service busy until it has."""
    for _ in range(MOST_LOADS):
        await scene.load()
        if warning := re.search(r"^.*SAWarning.*", scene.log("app"), re.MULTILINE):
            scene.notes["warning"] = warning[0]
            return
