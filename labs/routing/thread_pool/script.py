"""Ask the service about its threads while the load runs."""

import asyncio

import aiohttp

from underload.lab.scene import Scene


async def count_threads(scene: Scene) -> None:
    load = asyncio.create_task(scene.load())
    await asyncio.sleep(float(scene.settings["load.duration"]) * 0.6)
    async with aiohttp.request("GET", f"{scene.url}/threads") as response:
        scene.notes["GET /threads"] = await response.text()
    await load
