import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

import anyio.to_thread
import requests
from fastapi import Depends, FastAPI

from shop.models import Payment, Reference

PROVIDER = os.environ["PAYMENTS_URL"]


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    limiter = anyio.to_thread.current_default_thread_limiter()
    limiter.total_tokens = int(os.environ["THREADS"])
    yield


app = FastAPI(lifespan=lifespan)


@app.get("/payments/{reference}")
def read_payment(reference: Reference) -> Payment:
    response = requests.get(f"{PROVIDER}/payments/{reference}", timeout=5)
    response.raise_for_status()
    return Payment.model_validate_json(response.content)


@app.get("/health")
def health() -> dict[str, str]:
    return {"status": "ok"}


def get_currency() -> str:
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
