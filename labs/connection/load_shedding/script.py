"""After the rush, a few more shoppers come, to a service that ought to be idle."""

import asyncio
from contextlib import AsyncExitStack, closing
from dataclasses import replace
from urllib.parse import urlsplit

from shop.routes import PRODUCT
from underload.lab.scene import Scene

LATECOMER = replace(PRODUCT, name="latecomer")
LATECOMERS = 9  # fewer than the pool's connections, so they never wait for each other
LATECOMERS_APART_S = 0.013
IDLE_CONNECTIONS = 20
RUNNING = """\
SELECT state, count(*) FROM pg_stat_activity
WHERE usename = 'shop' AND pid <> pg_backend_pid() GROUP BY state"""


async def come_late(scene: Scene) -> None:
    await scene.load()  # returns when every client has an answer or has left
    scene.notes["after the last client left"] = await scene.psql(RUNNING)
    # One alone might come just as a connection is freed, and jump the queue.
    async with asyncio.TaskGroup() as shoppers:
        for _ in range(LATECOMERS):
            shoppers.create_task(scene.send(LATECOMER, timeout=10))
            await asyncio.sleep(LATECOMERS_APART_S)


async def come_among_idle_connections(scene: Scene) -> None:
    await scene.load()
    address = urlsplit(scene.url)
    async with AsyncExitStack() as idle:
        for _ in range(IDLE_CONNECTIONS):
            _, writer = await asyncio.open_connection(address.hostname, address.port)
            idle.enter_context(closing(writer))
        await asyncio.sleep(0.2)  # for the server to accept them
        await scene.send(LATECOMER)
