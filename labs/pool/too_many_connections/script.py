"""Count PostgreSQL's connections with psql, under the load and after it."""

import asyncio

from underload.lab.scene import Scene

COUNT = """\
SELECT state, count(*) FROM pg_stat_activity
WHERE backend_type = 'client backend' AND usename = 'shop'
GROUP BY state ORDER BY state"""


async def count_connections(scene: Scene) -> None:
    load = asyncio.create_task(scene.load())
    await asyncio.sleep(float(scene.settings["load.duration"]) * 0.8)
    # Only the superuser can still get in, through a reserved slot.
    scene.notes["connections under load"] = await scene.psql(COUNT, admin=True)
    await load
    await asyncio.sleep(0.3)
    scene.notes["connections afterwards"] = await scene.psql(COUNT, admin=True)
    rows = await scene.sql("SELECT pid FROM pg_stat_activity WHERE usename = 'shop'", admin=True)
    scene.notes["left open"] = len(rows)
