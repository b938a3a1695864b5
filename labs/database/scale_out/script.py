"""Stall the database under the load, and weigh some backends."""

import asyncio
from contextlib import AsyncExitStack
from statistics import fmean

import psycopg

from underload.lab.scene import Scene

CALM_S, STALL_S = 0.5, 2
COUNT = """\
SELECT state, count(*) FROM pg_stat_activity
WHERE backend_type = 'client backend' AND usename = 'shop'
GROUP BY state ORDER BY state"""

BACKENDS = 20
STAGES = {
    "just connected": "SELECT 1",
    "after reading a 25 MiB table": "SELECT count(*) FROM history",
    # An open cursor keeps the sorted rows in memory while they are weighed.
    "while sorting it": """
        BEGIN; SET LOCAL work_mem = '64MB';
        DECLARE sorted CURSOR FOR SELECT * FROM history ORDER BY id DESC; FETCH 1 FROM sorted""",
}


async def stall(scene: Scene) -> None:
    """A migration locks the products table, so every request in those seconds has to wait."""
    async with await psycopg.AsyncConnection.connect(scene.direct_database_url) as migration:
        load = asyncio.create_task(scene.load())
        await asyncio.sleep(CALM_S)
        await migration.execute("ALTER TABLE products ADD COLUMN colour text")
        await asyncio.sleep(STALL_S)
    await load
    scene.notes["connections afterwards"] = await scene.psql(COUNT, admin=True)
    idle = "SELECT pid FROM pg_stat_activity WHERE usename = 'shop' AND state = 'idle'"
    scene.notes["left idle"] = len(await scene.sql(idle, admin=True))


async def weigh_backends(scene: Scene) -> None:
    async with AsyncExitStack() as stack:
        connections = [
            await stack.enter_async_context(
                await psycopg.AsyncConnection.connect(scene.direct_database_url, autocommit=True)
            )
            for _ in range(BACKENDS)
        ]
        pids = {connection.info.backend_pid for connection in connections}
        scene.notes["memory"] = []
        for stage, statement in STAGES.items():
            await asyncio.gather(*(each.execute(statement) for each in connections))
            backends = [each for each in scene.processes("postgres") if each.pid in pids]
            scene.notes["memory"].append(
                {
                    "a backend, in MiB": stage,
                    "RSS": _mean([each.rss_mib for each in backends]),
                    "PSS": _mean([each.pss_mib for each in backends]),
                    "USS": _mean([each.uss_mib for each in backends]),
                }
            )


def _mean(sizes: list[float | None]) -> float | None:
    known = [size for size in sizes if size is not None]
    return round(fmean(known), 1) if known else None
