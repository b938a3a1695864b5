"""A probed application with no database. PROBE_JOURNAL names the journal's folder."""

import asyncio
import os
import threading
import time
from pathlib import Path

import anyio.to_thread
from fastapi import BackgroundTasks, Depends, FastAPI, WebSocket
from fastapi.responses import StreamingResponse

from underload.probe import Probe

PAUSE_S = 0.2

api = FastAPI()
gate = threading.Semaphore(0)


@api.get("/pid")
async def pid():
    return os.getpid()


@api.get("/upstream")
async def upstream():
    await asyncio.sleep(PAUSE_S)


@api.get("/block")
async def block(seconds: float = PAUSE_S):
    await asyncio.sleep(0.001)
    time.sleep(seconds)


@api.get("/sync")
def sync(seconds: float = PAUSE_S):
    time.sleep(seconds)


@api.get("/hold/anyio")
def hold_an_anyio_thread():
    gate.acquire()


@api.get("/hold/asyncio")
async def hold_an_asyncio_thread():
    await asyncio.to_thread(gate.acquire)


@api.get("/release")
async def release():
    gate.release()


@api.get("/dependency", dependencies=[Depends(sync)])
async def dependency():
    pass


@api.get("/threads")
async def set_threads(count: int):
    anyio.to_thread.current_default_thread_limiter().total_tokens = count


@api.get("/stream")
async def stream():
    async def chunks():
        yield "first "
        await asyncio.sleep(PAUSE_S)
        yield "second"

    return StreamingResponse(chunks())


@api.get("/background")
async def background(tasks: BackgroundTasks):
    tasks.add_task(lambda: 1 / 0)


@api.get("/never")
async def never():
    await asyncio.Event().wait()


@api.get("/bug")
async def bug():
    raise ValueError("no such colour")


@api.websocket("/echo")
async def echo(socket: WebSocket):
    await socket.accept()
    await socket.send_text(await socket.receive_text())
    await socket.close()


app = Probe(api, journal=Path(os.environ["PROBE_JOURNAL"]))
