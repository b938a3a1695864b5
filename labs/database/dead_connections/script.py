"""Restart PostgreSQL under an idle pool, and again under a busy one."""

import asyncio
import signal
import textwrap
from collections import Counter

from underload.errors import UnderloadError
from underload.lab.scene import Scene

PATIENCE_S = 10
STARTED = "SELECT now() - pg_postmaster_start_time() AS uptime"


async def restart_twice(scene: Scene) -> None:
    await _send(scene, "filling", 10)
    # From the next start a commit waits for a standby, and there is none. That holds open the
    # moment when a transaction has been committed and its client has not yet been told.
    await scene.sql("ALTER SYSTEM SET synchronous_standby_names = 'standby'", admin=True)
    await _restart(scene)
    await _send(scene, "afterwards", 1)
    await _send(scene, "afterwards", 9)

    await scene.sql("ALTER SYSTEM RESET synchronous_standby_names", admin=True)
    orders = asyncio.create_task(_send(scene, "ordering", 5))
    await _until_waiting(scene, "SyncRep", 5)
    reads = asyncio.create_task(_send(scene, "reading", 5))
    await _until_waiting(scene, "PgSleep", 5)
    await _restart(scene, down_s=0.3)  # long enough that a first retry finds no server
    await asyncio.gather(orders, reads)

    scene.notes["uptime"] = await scene.psql(STARTED)
    scene.notes["orders stored"] = len(await scene.sql("SELECT id FROM orders"))
    errors = Counter(
        line for line in scene.log("app").splitlines() if line.startswith("sqlalchemy.exc.")
    )
    scene.notes["log"] = "\n\n".join(_folded(line, count) for line, count in errors.items())


async def sit_idle(scene: Scene) -> None:
    await _send(scene, "filling", 1)
    await asyncio.sleep(1.6)
    await _send(scene, "afterwards", 1)


def _folded(line: str, count: int) -> str:
    kinds, _, message = line.partition(") ")
    return "\n".join([f"{count} × {kinds.partition(': ')[0]}: (…)", *textwrap.wrap(message, 72)])


async def _send(scene: Scene, name: str, count: int) -> None:
    route = next(route for route in scene.lab.routes if route.name == name)
    await asyncio.gather(*(scene.send(route, PATIENCE_S) for _ in range(count)))


async def _restart(scene: Scene, down_s: float = 0) -> None:
    await scene.stop("postgres", signal.SIGINT)  # a fast shutdown, as `pg_ctl restart` makes
    await asyncio.sleep(down_s)
    await scene.restart("postgres")


async def _until_waiting(scene: Scene, event: str, count: int) -> None:
    deadline = scene.now() + PATIENCE_S
    waiting = f"SELECT pid FROM pg_stat_activity WHERE wait_event = '{event}'"
    while len(await scene.sql(waiting)) < count:
        if scene.now() > deadline:
            raise UnderloadError(f"{count} backends never waited for {event} at the same time.")
        await asyncio.sleep(0.01)
