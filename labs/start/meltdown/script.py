"""Ask the pool and PostgreSQL how they are, at the height of the load."""

import asyncio

from underload.lab.scene import Scene

COUNT = """\
SELECT state, count(*) FROM pg_stat_activity
WHERE backend_type = 'client backend' AND usename = 'shop'
GROUP BY state ORDER BY state"""


async def look_inside(scene: Scene) -> None:
    async with scene.generator.session() as session:

        async def pool_status() -> object:
            url = scene.stack.site.http_url("app-1") + "/internal/pool"
            async with session.get(url) as response:
                return await response.json()

        await pool_status()  # connect now: later the worker may have no descriptor to spare
        load = asyncio.create_task(scene.load())
        await asyncio.sleep(float(scene.settings["load.duration"]) * 0.75)
        scene.notes["pool.status()"] = await pool_status()
        scene.notes["connections by state"] = await scene.psql(COUNT)
        await load
