"""A probed application that reaches PostgreSQL in each supported way, through pools of one."""

import asyncio
import gc
import os
from contextlib import asynccontextmanager
from pathlib import Path

import asyncpg
from databases import Database
from fastapi import FastAPI, Response
from sqlalchemy import create_engine, text
from sqlalchemy.ext.asyncio import create_async_engine

from underload.probe import Probe, hooks

URL = os.environ["DATABASE_URL"]
POOL = {"pool_size": 1, "max_overflow": 0, "pool_timeout": 1, "pool_pre_ping": True}

sync_engine = create_engine(URL.replace("://", "+psycopg://"), **POOL)
async_engines = {
    driver: create_async_engine(URL.replace("://", f"+{driver}://"), **POOL)
    for driver in ("asyncpg", "psycopg")
}
database = Database(URL, min_size=1, max_size=1)
leaked = []


@asynccontextmanager
async def lifespan(api):
    async with asyncpg.create_pool(URL, min_size=1, max_size=1) as api.state.pool, database:
        yield


api = FastAPI(lifespan=lifespan)


@api.get("/asyncpg")
async def through_asyncpg(sql: str):
    async with api.state.pool.acquire(timeout=1) as connection:
        await connection.fetch(sql)


@api.get("/bare")
async def through_a_bare_connection(sql: str):
    connection = await asyncpg.connect(URL)
    try:
        await connection.execute(sql)
    finally:
        await connection.close()


@api.get("/databases")
async def through_databases(sql: str):
    await database.fetch_all(sql)


@api.get("/sqlalchemy-sync")
def through_sync_sqlalchemy(sql: str):
    with sync_engine.begin() as connection:
        connection.execute(text(sql))


@api.get("/sqlalchemy-{driver}")
async def through_async_sqlalchemy(driver: str, sql: str):
    async with async_engines[driver].begin() as connection:
        await connection.execute(text(sql))


@api.get("/handled")
async def handled(sql: str):
    try:
        await through_asyncpg(sql)
    except (TimeoutError, asyncpg.PostgresError):
        return Response(status_code=503)


@api.get("/secret/{driver}")
async def secret(driver: str):
    async with async_engines[driver].begin() as connection:
        await connection.execute(text("select cast(:word as integer)"), {"word": "hunter2"})


@api.get("/impatient")
async def impatient():
    try:
        async with asyncio.timeout(0.05):
            await through_asyncpg("select pg_sleep(30)")
    except TimeoutError:
        return "cancelled"


@api.get("/leak")
def leak():
    leaked.append(sync_engine.connect())


@api.get("/collect")
def collect():
    leaked.clear()
    gc.collect()
    return sync_engine.pool.checkedout()


@api.get("/unhooked")
async def unhooked():
    return list(hooks.pending)


app = Probe(api, journal=Path(os.environ["PROBE_JOURNAL"]))
