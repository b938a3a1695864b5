"""An application whose faults last until the test ends them, so no check races a recovery."""

import asyncio
import faulthandler
import os
import time
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI

LONGER_THAN_A_TEST_S = 60


@asynccontextmanager
async def lifespan(app):
    exec(os.environ.get("IN_LIFESPAN", ""), {"faulthandler": faulthandler})
    yield


app = FastAPI(lifespan=lifespan)


@app.get("/health")
def health():
    return {"status": "ok"}


@app.post("/charge")
async def charge():
    return {"status": "paid"}


@app.get("/wait")
async def wait():
    print("began to wait")
    await asyncio.sleep(LONGER_THAN_A_TEST_S)


@app.get("/block")
async def block():
    print("began to block")
    time.sleep(LONGER_THAN_A_TEST_S)


@app.get("/compute")
async def compute():
    print("began to compute")
    end = time.monotonic() + LONGER_THAN_A_TEST_S
    while time.monotonic() < end:
        pass


@app.get("/stall-twice")
async def stall_twice():
    """Hold the loop for two turns, each until the test closes a named pipe."""
    pipes = Path(os.environ["PIPES"])
    (pipes / "first").read_text()
    await asyncio.sleep(0)
    (pipes / "second").read_text()


@app.get("/share")
async def share():
    import asyncpg  # the other routes start sooner without it

    connection = await asyncpg.connect(os.environ["DATABASE_URL"])
    await asyncio.gather(connection.fetchval("SELECT 1"), connection.fetchval("SELECT 2"))
