"""Watch the backlog fill, use up the worker's descriptors, and provoke each of nginx's statuses."""

import asyncio
import signal

from shop.routes import HEALTH, PAYMENT
from underload.lab.scene import Scene
from underload.stack.app import unix_socket


async def watch_the_queue(scene: Scene) -> None:
    load = asyncio.create_task(scene.load())
    await asyncio.sleep(0.9)
    if scene.settings["socket"] == "unix":
        listener = ["-lx", "src", str(unix_socket(scene.stack.site, "app-1"))]
    else:
        listener = ["-ltn", f"sport = :{scene.stack.site.ports['app-1']}"]
    scene.notes["ss"] = await scene.run("ss", *listener)
    await load


async def hold_idle_connections(scene: Scene) -> None:
    """Open as many as the worker may have files, send nothing on them, and let go after 0.7 s."""
    path = unix_socket(scene.stack.site, "app-1")
    await scene.send(HEALTH)  # whatever a first request imports needs a descriptor too
    idle = [await asyncio.open_unix_connection(path) for _ in range(int(scene.settings["nofile"]))]
    load = asyncio.create_task(scene.load())
    await asyncio.sleep(0.7)
    for _, writer in idle:
        writer.close()
    await load


async def fail_in_four_ways(scene: Scene) -> None:
    async def note(name: str, since: int) -> int:
        await asyncio.sleep(0.1)  # nginx writes its line after it has answered
        log = scene.log("nginx")
        scene.notes[name] = log[since:].strip()
        return len(log)

    await scene.send(PAYMENT, timeout=0.2)
    read = await note("the client leaves", 0)

    await scene.send(PAYMENT)
    read = await note("the worker is slow", read)

    doomed = asyncio.create_task(scene.send(PAYMENT))
    await asyncio.sleep(0.1)
    await scene.stop("app", signal.SIGKILL)
    await doomed
    read = await note("the worker dies", read)

    await scene.send(HEALTH)
    await note("the worker is gone", read)
