"""Look at PgBouncer's queue under the load, and try what two clients can see of each other."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg

from underload.lab.scene import Scene

LOOK_AT_S = 0.85
COLUMNS = ("cl_active", "cl_waiting", "sv_active", "sv_idle", "maxwait", "maxwait_us", "pool_mode")
STATES = """\
SELECT state, count(*) FROM pg_stat_activity
WHERE usename = 'shop' AND pid <> pg_backend_pid() GROUP BY state"""
VISITORS = 50


async def watch_the_queue(scene: Scene) -> None:
    load = asyncio.create_task(scene.load())
    await asyncio.sleep(LOOK_AT_S)
    pools = await scene.pgbouncer("SHOW POOLS")
    scene.notes["pools"] = [
        {column: pool[column] for column in COLUMNS} for pool in pools if pool["database"] == "shop"
    ]
    scene.notes["backends"] = await scene.psql(STATES)
    await load


async def try_session_state(scene: Scene) -> None:
    """PgBouncer hands out the backend that was freed last, so B always follows A onto it."""
    url = scene.database_url
    scene.notes["seen"] = {}
    for experiment in (set_local, set_for_session, transaction_lock, session_lock, listen):
        async with _client(url) as a, _client(url) as b:
            scene.notes["seen"][experiment.__name__] = await experiment(a, b)

    try:
        async with _client(url, statement_timeout="5s"):
            scene.notes["startup parameter"] = "accepted"
    except asyncpg.PostgresError as error:
        scene.notes["startup parameter"] = f"{type(error).__name__}: {error}"

    backends = await asyncio.gather(*(_visit(url) for _ in range(VISITORS)))
    scene.notes["visitors"] = {"served": len(backends), "backends": len(set(backends))}


async def set_for_session(a: asyncpg.Connection, b: asyncpg.Connection) -> str:
    await a.execute("SET statement_timeout = '7s'")
    return str(await b.fetchval("SHOW statement_timeout"))


async def set_local(a: asyncpg.Connection, b: asyncpg.Connection) -> str:
    async with a.transaction():
        await a.execute("SET LOCAL statement_timeout = '7s'")
    return str(await b.fetchval("SHOW statement_timeout"))


async def session_lock(a: asyncpg.Connection, b: asyncpg.Connection) -> str:
    await a.execute("SELECT pg_advisory_lock(1)")
    return "granted" if await b.fetchval("SELECT pg_try_advisory_lock(1)") else "refused"


async def transaction_lock(a: asyncpg.Connection, b: asyncpg.Connection) -> str:
    async with a.transaction():
        await a.execute("SELECT pg_advisory_xact_lock(2)")
        return "granted" if await b.fetchval("SELECT pg_try_advisory_xact_lock(2)") else "refused"


async def listen(a: asyncpg.Connection, b: asyncpg.Connection) -> str:
    heard = asyncio.Event()
    await a.add_listener("restocked", lambda *_: heard.set())
    await b.execute("NOTIFY restocked")
    try:
        await asyncio.wait_for(heard.wait(), 0.5)
    except TimeoutError:
        return "lost"
    return "heard"


async def _visit(url: str) -> int:
    """Connect, ask and leave, as an application with no pool of its own does."""
    async with _client(url) as connection:
        return int(await connection.fetchval("SELECT pg_backend_pid()"))


@asynccontextmanager
async def _client(url: str, **server_settings: str) -> AsyncIterator[asyncpg.Connection]:
    connection = await asyncpg.connect(url, statement_cache_size=0, server_settings=server_settings)
    try:
        yield connection
    finally:
        await connection.close()
