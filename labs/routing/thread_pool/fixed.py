import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

import aiohttp
import anyio.to_thread
from fastapi import Depends, FastAPI, Request

from shop.models import Payment, Reference

PROVIDER = os.environ["PAYMENTS_URL"]


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    async with aiohttp.ClientSession(
        PROVIDER,
        connector=aiohttp.TCPConnector(limit=500),  # the default is 100
        timeout=aiohttp.ClientTimeout(total=5),
    ) as provider:
        yield {"provider": provider}


app = FastAPI(lifespan=lifespan)


@app.get("/payments/{reference}")
async def read_payment(reference: Reference, request: Request) -> Payment:
    async with request.state.provider.get(f"/payments/{reference}") as response:
        response.raise_for_status()
        return Payment.model_validate_json(await response.read())


@app.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


async def get_currency() -> str:
    return "EUR"


@app.get("/currency")
async def currency(code: Annotated[str, Depends(get_currency)]) -> str:
    return code


@app.get("/disk")
async def disk() -> dict[str, int]:
    usage = await asyncio.to_thread(shutil.disk_usage, "/")
    return {"free": usage.free}


@app.get("/threads")
async def threads() -> dict[str, float]:
    now = anyio.to_thread.current_default_thread_limiter().statistics()
    return {
        "limit": now.total_tokens,
        "in_use": now.borrowed_tokens,
        "waiting": now.tasks_waiting,
    }
