"""Ask PostgreSQL who holds its connections during the load, and what was saved after it."""

import asyncio

from underload.lab.scene import Scene

HOLDERS = r"""
SELECT state, count(*),
       round(extract(epoch FROM max(now() - xact_start)), 1) AS open_s,
       left(trim(regexp_replace(query, '\s+', ' ', 'g')), 32) AS last_query
FROM pg_stat_activity
WHERE usename = 'shop' AND xact_start < now() - interval '0.3 s'
GROUP BY state, query"""

ORDERS = "SELECT count(*) FROM orders WHERE status = '{}'"
MIDWAY_S = 1.2


async def watch_the_database(scene: Scene) -> None:
    load = asyncio.create_task(scene.load())
    await asyncio.sleep(MIDWAY_S)
    scene.notes["pending midway"] = await _count_orders(scene, "pending")
    scene.notes["open transactions"] = await scene.psql(HOLDERS, admin=True)
    await load
    await asyncio.sleep(0.1)  # a dependency may commit after its answer has gone
    scene.notes["paid afterwards"] = await _count_orders(scene, "paid")


async def _count_orders(scene: Scene, status: str) -> int:
    (row,) = await scene.sql(ORDERS.format(status), admin=True)
    return int(row["count"])
