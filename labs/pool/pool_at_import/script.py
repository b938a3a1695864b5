"""Keep the log's first traceback; and load every worker, however the kernel shares clients out."""

import asyncio
import re
import time
from contextlib import AsyncExitStack

from aiohttp import ClientSession

from shop.routes import PRODUCT
from underload.errors import UnderloadError
from underload.lab.scene import Scene

CONNECTIONS = "SELECT pid FROM pg_stat_activity WHERE usename = 'shop'"
EXCEPTION_LINE = re.compile(r"^(?:[\w.]+Error: |During handling).*", re.MULTILINE)
VOLLEY, MOST_VOLLEYS = 10, 50


async def read_the_first_traceback(scene: Scene) -> None:
    await scene.load()
    if tracebacks := scene.log("app").split("Exception in ASGI application")[1:]:
        scene.notes["first traceback"] = "\n\n".join(EXCEPTION_LINE.findall(tracebacks[0]))


async def one_client_a_worker(scene: Scene) -> None:
    scene.notes["connections at start"] = len(await scene.sql(CONNECTIONS, admin=True))

    async def keep_asking(client: ClientSession, until: float) -> None:
        while time.monotonic() < until:
            await scene.generator.send(client, PRODUCT, float(scene.settings["load.timeout"]))

    async with AsyncExitStack() as opened:
        clients = await _reach_every_worker(scene, opened)
        start = time.monotonic()
        end = start + float(scene.settings["load.duration"])
        scene.window = start, end
        await asyncio.gather(*(keep_asking(client, end) for client in clients))


async def _reach_every_worker(scene: Scene, opened: AsyncExitStack) -> list[ClientSession]:
    """A kept-alive connection stays with the worker that accepted it."""
    workers = int(scene.settings[f"{scene.settings['server']}.workers"])
    by_worker: dict[int, ClientSession] = {}

    async def connect() -> None:
        client = await opened.enter_async_context(scene.generator.session())
        async with client.get(f"{scene.url}/worker") as response:
            by_worker[await response.json()] = client

    for _ in range(MOST_VOLLEYS):
        await asyncio.gather(*(connect() for _ in range(VOLLEY)))
        if len(by_worker) == workers:
            return list(by_worker.values())
    raise UnderloadError(f"Only {len(by_worker)} of {workers} workers accepted a connection.")
