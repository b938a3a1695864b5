"""Look at PostgreSQL while the pool is full, and give a real query work to suit the machine."""

import asyncio

from underload.lab.scene import Scene
from underload.observe.machine import usable_cores

ACTIVITY = """\
SELECT state, wait_event, count(*) FROM pg_stat_activity
WHERE backend_type = 'client backend' AND usename = 'shop'
GROUP BY state, wait_event ORDER BY count(*) DESC"""

QUERIES_A_CORE = 64


async def ask_postgres(scene: Scene) -> None:
    load = asyncio.create_task(scene.load())
    await asyncio.sleep(float(scene.settings["load.duration"]) * 0.7)
    scene.notes["what PostgreSQL sees"] = await scene.psql(ACTIVITY, admin=True)
    await load


async def work_through_a_batch(scene: Scene) -> None:
    """A batch is timed to its last answer. A fixed window would miss the half-done queries."""
    scene.notes["cores"] = cores = usable_cores()
    await scene.load({"rank.requests": QUERIES_A_CORE * cores})
