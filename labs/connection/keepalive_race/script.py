"""Leave nginx with idle connections, so that the load can be timed from when they fell idle."""

import asyncio
import time
from contextlib import closing
from dataclasses import replace
from urllib.parse import urlsplit

from shop.routes import PAYMENT
from underload.lab.scene import Scene

RUSH = replace(PAYMENT, name="rush")
CONNECTIONS = 25  # more than the load needs
PATIENCE_S = 6


async def race(scene: Scene) -> None:
    # These overlap, so each makes nginx open a connection, and they all end together.
    await asyncio.gather(*(scene.send(RUSH) for _ in range(CONNECTIONS)))
    await scene.load()


async def race_and_time_the_close(scene: Scene) -> None:
    await race(scene)
    address = urlsplit(scene.stack.site.http_url("app-1"))
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    with closing(writer):
        writer.write(b"HEAD / HTTP/1.1\r\nHost: shop\r\n\r\n")
        await reader.readuntil(b"\r\n\r\n")
        answered = time.monotonic()
        try:
            await asyncio.wait_for(reader.read(), PATIENCE_S)
        except TimeoutError:
            return
        scene.notes["closed after s"] = round(time.monotonic() - answered, 2)
