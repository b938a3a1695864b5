"""Keep the log's first traceback; and load every worker, however the kernel shares clients out."""

import asyncio
import re
import time
from collections import defaultdict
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

    async def distract(client: ClientSession, until: float) -> None:
        while time.monotonic() < until:
            await _ask_which_worker(scene, client)

    async with AsyncExitStack() as opened:
        by_worker = await _reach_every_worker(scene, opened)
        # Equally idle workers can take perfect turns at a shared socket. So one is kept busy.
        spare = max(by_worker, key=len)[1:3]
        start = time.monotonic()
        end = start + float(scene.settings["load.duration"])
        scene.window = start, end
        await asyncio.gather(
            *(keep_asking(clients[0], end) for clients in by_worker),
            *(distract(client, end) for client in spare),
        )


async def _reach_every_worker(scene: Scene, opened: AsyncExitStack) -> list[list[ClientSession]]:
    """A kept-alive connection stays with the worker that accepted it."""
    workers = int(scene.settings[f"{scene.settings['server']}.workers"])
    by_worker: dict[int, list[ClientSession]] = defaultdict(list)

    async def connect() -> None:
        client = await opened.enter_async_context(scene.generator.session())
        worker = await _ask_which_worker(scene, client)
        by_worker[worker].append(client)

    for _ in range(MOST_VOLLEYS):
        await asyncio.gather(*(connect() for _ in range(VOLLEY)))
        if len(by_worker) == workers:
            return list(by_worker.values())
    raise UnderloadError(f"Only {len(by_worker)} of {workers} workers accepted a connection.")


async def _ask_which_worker(scene: Scene, client: ClientSession) -> int:
    async with client.get(f"{scene.url}/worker") as response:
        return int(await response.json())
