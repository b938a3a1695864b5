"""Several ways to load one service. Only the load test differs between them."""

import asyncio
import ssl
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack

import httpx

from shop.routes import PRODUCT
from underload.lab.scene import Scene
from underload.record.traffic import percentile

MIGRATION = "BEGIN; LOCK TABLE products; SELECT pg_sleep(1); COMMIT"


async def migrate(scene: Scene) -> None:
    await asyncio.sleep(1)
    await scene.sql(MIGRATION)


async def load_through_a_stall(scene: Scene) -> None:
    await asyncio.gather(scene.load(), migrate(scene))


async def pace_through_a_stall(scene: Scene) -> None:
    await asyncio.gather(_keep_pace(scene), migrate(scene))


async def _keep_pace(scene: Scene) -> None:
    """One connection and a timetable. After a delay it hurries, so every request is sent."""
    rate, seconds = float(scene.settings["load.rate"]), float(scene.settings["load.duration"])
    timeout = float(scene.settings["load.timeout"])
    since_due_ms = []
    async with scene.generator.session() as session:
        start = time.monotonic()
        for number in range(round(rate * seconds)):
            due = start + number / rate
            await asyncio.sleep(due - time.monotonic())
            attempt = await scene.generator.send(session, PRODUCT, timeout)
            since_due_ms.append((attempt.ended - due) * 1000)
    scene.notes["p99 since due, ms"] = percentile(since_due_ms, 99)


async def share_one_httpx_client(scene: Scene) -> None:
    async with httpx.AsyncClient(base_url=scene.url, timeout=None) as client:
        await _crowd(scene, [client] * int(scene.settings["load.clients"]))


async def use_an_httpx_client_each(scene: Scene) -> None:
    context = ssl.create_default_context()  # or each client would load the certificates again
    async with AsyncExitStack() as stack:
        clients = [
            await stack.enter_async_context(
                httpx.AsyncClient(base_url=scene.url, timeout=None, verify=context)
            )
            for _ in range(int(scene.settings["load.clients"]))
        ]
        await _crowd(scene, clients)


async def _crowd(scene: Scene, clients: Sequence[httpx.AsyncClient]) -> None:
    start = time.monotonic()
    end = start + float(scene.settings["load.duration"])

    async def user(client: httpx.AsyncClient) -> None:
        while time.monotonic() < end:
            await _fetch(scene, client)

    await asyncio.gather(*map(user, clients))
    scene.window = (start, end)


async def _fetch(scene: Scene, client: httpx.AsyncClient) -> None:
    attempt = scene.generator.begin(PRODUCT)
    path = PRODUCT.path.format(n=attempt.n)
    try:
        async with asyncio.timeout(float(scene.settings["load.timeout"])):
            response = await client.get(path, headers={"x-request-id": attempt.id})
    except TimeoutError:
        attempt.cause, attempt.text = "client_timeout", "The client hung up."
    except httpx.TransportError as error:
        attempt.cause, attempt.text = type(error).__name__, str(error)
    else:
        attempt.status, attempt.text = response.status_code, response.text
        if not response.is_success:
            attempt.cause = f"http_{response.status_code}"
        else:
            attempt.cause = None if PRODUCT.check(attempt.n, response.json()) else "wrong_body"
    attempt.ended = time.monotonic()
