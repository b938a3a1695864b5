"""Get a worker killed by gunicorn, and restart uvicorn in two ways while requests arrive."""

import asyncio
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from shop.routes import HEALTH, PRODUCT
from underload.lab.scene import Scene

RATE = 20
PATIENCE_S = 15


async def outlast_the_timeout(scene: Scene) -> None:
    price_list = next(route for route in scene.lab.routes if route.name == "price_list")
    _, scene.notes["old worker class"] = await asyncio.gather(
        scene.send(PRODUCT, PATIENCE_S),
        scene.run(sys.executable, "-W", "always", "-c", "import uvicorn.workers"),
    )
    bystander = asyncio.create_task(scene.send(PRODUCT, PATIENCE_S))
    await asyncio.sleep(0.2)
    await scene.send(price_list, PATIENCE_S)
    await bystander
    await scene.send(HEALTH, PATIENCE_S)


async def stop_then_start(scene: Scene) -> None:
    async with _shoppers(scene):
        await scene.stop("app", signal.SIGTERM)
        await scene.restart("app")


async def hang_up(scene: Scene) -> None:
    def replaced() -> int:
        return scene.log("app").count("Finished server process")

    async with _shoppers(scene):
        scene.signal("app", signal.SIGHUP)
        while replaced() < int(scene.settings["uvicorn.workers"]) and scene.now() < PATIENCE_S:
            await asyncio.sleep(0.05)
    scene.notes["workers replaced"] = replaced()


@asynccontextmanager
async def _shoppers(scene: Scene) -> AsyncIterator[None]:
    """Steady requests from just before the block until just after it, however long it takes."""
    async with asyncio.TaskGroup() as tasks:

        async def arrive() -> None:
            while True:
                tasks.create_task(scene.send(PRODUCT))
                await asyncio.sleep(1 / RATE)

        arrivals = tasks.create_task(arrive())
        await asyncio.sleep(0.3)
        yield
        await asyncio.sleep(0.3)
        arrivals.cancel()
