"""During the stall, ask PostgreSQL about the connections and the worker about its threads."""

import asyncio
import re
import signal

from underload.lab.scene import Scene

ACTIVITY = """\
SELECT state, count(*), min(now() - state_change) AS shortest
FROM pg_stat_activity
WHERE usename = current_user AND pid <> pg_backend_pid()
GROUP BY state"""


async def look_at_both_sides(scene: Scene) -> None:
    load = asyncio.create_task(scene.load())
    await asyncio.sleep(float(scene.settings["app.pool_timeout"]) * 0.7)
    scene.signal("app", signal.SIGUSR1)
    scene.notes["pg_stat_activity"] = await scene.psql(ACTIVITY)
    await load

    stacks = re.findall(r"^Thread 0x.*\n(?:  File .*\n)+", scene.log("app"), re.MULTILINE)
    in_handler = [stack for stack in stacks if " in read_product\n" in stack]
    waiting = [stack for stack in in_handler if " in _do_get\n" in stack]
    scene.notes["threads in the handler"] = len(in_handler)
    scene.notes["threads waiting for the pool"] = len(waiting)
    scene.notes["one waiting thread"] = [
        line for stack in waiting[:1] for line in stack.splitlines()
    ]
