"""A clinic's booking service that shares no code with the labs. Each route has its own fault."""

import asyncio
import hashlib
import os
import time
from contextlib import asynccontextmanager
from typing import Annotated

import asyncpg
from fastapi import APIRouter, Depends, FastAPI, Response, WebSocket
from fastapi.responses import StreamingResponse
from prometheus_client import generate_latest
from sqlalchemy import create_engine, text
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from underload.probe import Probe

URL = os.environ["DATABASE_URL"]
SMALL = {"pool_size": 4, "max_overflow": 0, "pool_timeout": 0.5}
sync_engine = create_engine(URL.replace("://", "+psycopg://"), **SMALL)
async_engine = create_async_engine(URL.replace("://", "+asyncpg://"), **SMALL)
old_engine = create_engine(URL.replace("://", "+psycopg2://"), **SMALL)
forgotten = []


@asynccontextmanager
async def lifespan(app):
    async with asyncpg.create_pool(URL, min_size=4, max_size=4) as app.state.pool:
        yield


app = FastAPI(lifespan=lifespan)
app.add_middleware(
    Probe,
    journal=os.environ["PROBE_JOURNAL"],
    prometheus=True,
    keep_mb=float(os.environ.get("KEEP_MB", 32)),
)
wards = APIRouter()


async def async_session():
    async with AsyncSession(async_engine) as session:
        yield session


def sync_session():
    with Session(sync_engine) as session:
        yield session


@app.get("/doctors/{number}")
async def doctor(number: int):
    await asyncio.sleep(0.02)
    return await app.state.pool.fetchval("select $1::int", number)


@app.get("/sms")
async def sms():
    time.sleep(0.02)


@app.get("/login")
async def login():
    until = time.thread_time() + 0.03
    while time.thread_time() < until:
        hashlib.sha256(b"password").digest()


@app.get("/archive")
async def archive():
    return [{"visit": 1, "notes": ["well"] * 5}] * 4000


@app.get("/fax")
def fax():
    time.sleep(0.3)


@wards.get("/{number}/insurance")
async def insurance(number: int, session: Annotated[AsyncSession, Depends(async_session)]):
    await session.execute(text("select 1"))
    await asyncio.sleep(0.1)


@app.get("/x-ray")
async def x_ray():
    async def slices():
        async with app.state.pool.acquire():
            for _ in range(4):
                yield b"slice"
                await asyncio.sleep(0.03)

    return StreamingResponse(slices())


@app.get("/rota")
async def rota():
    await app.state.pool.execute("select pg_sleep(0.05)")


@app.get("/old-rota")
def old_rota():
    with old_engine.connect() as connection:
        connection.execute(text("select pg_sleep(0.05)"))


@app.get("/statistics")
async def statistics():
    await app.state.pool.execute("select pg_sleep(0.6)")


@app.get("/book")
async def book():
    await app.state.pool.execute("select pg_advisory_xact_lock(7), pg_sleep(0.03)")


@app.get("/referral")
async def referral():
    async with app.state.pool.acquire() as first:
        await first.execute("select pg_sleep(0.02)")
        async with app.state.pool.acquire(timeout=0.5):
            pass


@app.get("/invoice")
def invoice(session: Annotated[Session, Depends(sync_session)]) -> int:
    return session.scalar(text("select 1 from pg_sleep(0.01)"))


@app.get("/cancel")
def cancel():
    forgotten.append(sync_engine.connect())


@app.get("/crash")
async def crash(token: str):
    raise RuntimeError(f"Rejected {token}")


@app.get("/tidy")
def tidy():
    while forgotten:
        forgotten.pop().close()


@app.websocket("/monitor")
async def monitor(socket: WebSocket):
    async with app.state.pool.acquire():
        await socket.accept()
        await socket.receive()


@app.get("/own-metrics")
async def metrics():
    return Response(generate_latest())


app.include_router(wards, prefix="/wards")
