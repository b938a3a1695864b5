"""Ask pg_stat_activity, as the application's own role, what the pool's connections are doing."""

import asyncio

import psycopg

from underload.lab.scene import Scene

ACTIVITY = r"""
SELECT pid, state, wait_event_type AS waits,
       (pg_blocking_pids(pid))[1] AS behind,
       round(extract(epoch FROM now() - xact_start), 1) AS secs,
       left(trim(regexp_replace(query, '\s+', ' ', 'g')), 30) AS query
FROM pg_stat_activity
WHERE datname = current_database() AND pid <> pg_backend_pid()
  AND state IS DISTINCT FROM 'idle'
ORDER BY xact_start"""

PLAN = r"""
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF)
SELECT id, name FROM customers
WHERE regexp_replace(phone, '\D', '', 'g') = '5550000042'"""


async def look_and_explain(scene: Scene) -> None:
    await _look_under_load(scene)
    plan = [row["QUERY PLAN"] for row in await scene.sql(PLAN)]
    scene.notes["plan"] = "\n".join(plan)
    scene.notes["query seconds"] = float(plan[-1].split()[-2]) / 1000  # Execution Time: 1.2 ms


async def hold_a_row(scene: Scene) -> None:
    """Someone changes the best seller's price, and leaves the transaction open."""
    async with await psycopg.AsyncConnection.connect(scene.direct_database_url) as someone:
        await someone.execute("UPDATE products SET price_cents = 499 WHERE id = 1")
        await _look_under_load(scene)
        await someone.rollback()


async def _look_under_load(scene: Scene) -> None:
    load = asyncio.create_task(scene.load())
    await asyncio.sleep(float(scene.settings["load.duration"]) * 0.6)
    scene.notes["activity"] = await scene.psql(ACTIVITY)
    await load
