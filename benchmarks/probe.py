"""The probe's cost: a uvicorn worker's CPU time a request, beside a usual instrumentation's."""

import argparse
import asyncio
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from statistics import median
from typing import Any

import aiohttp
import asyncpg
from fastapi import FastAPI
from prometheus_fastapi_instrumentator import Instrumentator

from benchmarks.tools import ROOT, table
from underload.lab.held import HeldStack
from underload.probe import Probe

CLIENTS = 10
REQUESTS = 1000  # a round
ROUNDS = 9
KINDS = ("plain", "probe", "instrumentator")


def create_app() -> Any:
    @asynccontextmanager
    async def lifespan(api: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if url := os.environ["BENCHMARK_DATABASE"]:
                api.state.pool = await stack.enter_async_context(asyncpg.create_pool(url))
            yield

    api = FastAPI(lifespan=lifespan)

    @api.get("/trivial")
    async def trivial() -> int:
        return 1

    @api.get("/query")
    async def query() -> int:
        return int(await api.state.pool.fetchval("select 1"))

    @api.get("/cpu")
    async def cpu() -> float:
        return time.process_time()  # of all threads, so the journal's writer counts

    if os.environ["BENCHMARK_KIND"] == "probe":
        api.add_middleware(Probe, journal=os.environ["BENCHMARK_JOURNAL"], prometheus=True)
    elif os.environ["BENCHMARK_KIND"] == "instrumentator":
        Instrumentator().instrument(api)
    return api


@contextmanager
def serve(kind: str, database: str, journal: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # uvicorn takes an inherited socket for a unix one, and would leave Nagle's delay on.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        options = f"--factory --loop asyncio --log-level warning --fd {listener.fileno()}"
        process = subprocess.Popen(
            [sys.executable, "-m", "uvicorn", "benchmarks.probe:create_app", *options.split()],
            cwd=ROOT,
            env={
                **os.environ,
                "BENCHMARK_DATABASE": database,
                "BENCHMARK_JOURNAL": journal,
                "BENCHMARK_KIND": kind,
            },
            pass_fds=[listener.fileno()],
        )
    try:
        yield url
    finally:
        process.terminate()
        process.wait()


async def cpu_us_per_request(server: str, route: str) -> float:
    async with aiohttp.ClientSession(server, raise_for_status=True) as session:

        async def get(path: str, number: int = 0) -> float:
            async with session.get(path, headers={"x-request-id": str(number)}) as response:
                return float(await response.text())

        async def client(numbers: Iterator[int]) -> None:
            for number in numbers:
                await get(route, number)

        numbers = iter(range(REQUESTS))
        before = await get("/cpu")
        await asyncio.gather(*(client(numbers) for _ in range(CLIENTS)))
        await asyncio.sleep(0.11)  # until the journal has been written
        return (await get("/cpu") - before) * 1e6 / REQUESTS


def measure(_: argparse.Namespace) -> str:
    rows = []
    with tempfile.TemporaryDirectory() as journal, ExitStack() as stack:
        lab = stack.enter_context(HeldStack("honest-load", None, "local", {}))  # for its database
        servers = [stack.enter_context(serve(kind, lab.database_url, journal)) for kind in KINDS]
        for title, route in (("Trivial", "/trivial"), ("One asyncpg query", "/query")):
            rounds = [
                [asyncio.run(cpu_us_per_request(server, route)) for server in servers]
                for _ in range(ROUNDS)
            ]
            plain, probed, usual = map(median, zip(*rounds, strict=True))
            rows.append([title, *map(round, (plain, probed - plain, usual - plain))])
    return table(["Route", "Plain, µs", "The probe adds", "The instrumentator adds"], rows)
