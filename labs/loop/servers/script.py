"""Compare all the servers at one time, and see which of them run the application's lifespan."""

import asyncio
from contextlib import ExitStack

from shop.routes import PRODUCT
from underload.lab.plan import flows
from underload.lab.scene import Scene
from underload.load.generator import Generator
from underload.stack.app import App
from underload.stack.keeper import Keeper
from underload.stack.service import Service
from underload.stack.settings import Settings

ROUNDS = 8
BOTH: Settings = {"uvicorn.loop": "uvloop", "uvicorn.http": "httptools"}
RIVALS: dict[str, Settings] = {
    "uvloop": {"uvicorn.loop": "uvloop"},
    "httptools": {"uvicorn.http": "httptools"},
    "both": BOTH,
    "bare": {**BOTH, "code": "bare.py"},
    "gunicorn": {"server": "gunicorn", "gunicorn.worker_class": "asgi"},
    "hypercorn": {"server": "hypercorn"},
    "daphne": {"server": "daphne"},
}
HEALTH_BURST: Settings = {"load.requests": 250}
PRODUCT_BURST: Settings = {"load.requests": 150, "health.clients": 0, "product.clients": 10}


async def also_use_the_pool(scene: Scene) -> None:
    await scene.load()
    await scene.send(PRODUCT)
    rows = await scene.sql("SELECT pid FROM pg_stat_activity WHERE usename = 'shop'", admin=True)
    scene.notes["connections"] = len(rows)


async def take_turns(scene: Scene) -> None:
    """A machine's speed drifts from second to second. Short turns share that out fairly."""
    servers = {"default": scene.stack.running["app"][0]}
    with ExitStack() as running:
        for number, (name, changes) in enumerate(RIVALS.items(), 2):
            servers[name] = App(f"app-{number}", scene.stack.site, Keeper())
            running.callback(servers[name].stop)
            servers[name].launch({**scene.settings, **changes})
        for server in servers.values():
            await asyncio.to_thread(server.wait_until_ready)
        scene.notes["failed"] = 0
        scene.notes["health"] = await _microseconds(scene, servers, HEALTH_BURST)
        pair = {name: servers[name] for name in ("default", "both")}
        scene.notes["product"] = await _microseconds(scene, pair, PRODUCT_BURST)


async def _microseconds(
    scene: Scene, servers: dict[str, Service], burst: Settings
) -> dict[str, float]:
    """Each server's CPU time a request."""
    load = flows(scene.lab, {**scene.settings, **burst})

    async def one_round() -> None:
        for server in servers.values():
            generator = Generator(scene.stack.site.http_url(server.name))
            await generator.run(load)
            scene.notes["failed"] += sum(bool(each.cause) for each in generator.attempts)

    await one_round()  # to warm up
    before = {name: server.keeper.cpu_s() for name, server in servers.items()}
    for _ in range(ROUNDS):
        await one_round()
    sent = ROUNDS * int(burst["load.requests"])
    return {
        name: round((server.keeper.cpu_s() - before[name]) / sent * 1e6, 1)
        for name, server in servers.items()
    }
