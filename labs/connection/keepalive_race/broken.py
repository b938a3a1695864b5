import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx
from fastapi import FastAPI, Request

from shop.models import Payment, Reference

PROVIDER = os.environ["PAYMENTS_URL"]
PAGES = int(os.environ["REPORT_PAGES"])


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    async with httpx.AsyncClient(base_url=PROVIDER, timeout=5) as provider:
        yield {"provider": provider}


app = FastAPI(lifespan=lifespan)


@app.post("/payments/{reference}")
async def charge(reference: Reference, request: Request) -> Payment:
    response = await request.state.provider.post(f"/payments/{reference}")
    response.raise_for_status()
    return Payment.model_validate_json(response.content)


@app.get("/payments/{reference}")
async def read_payment(reference: Reference, request: Request) -> Payment:
    response = await request.state.provider.get(f"/payments/{reference}")
    response.raise_for_status()
    return Payment.model_validate_json(response.content)


@app.get("/report")
async def report() -> dict[str, int]:
    for page in range(PAGES):
        if page:
            await asyncio.sleep(0)  # let other requests have a turn
        time.sleep(0.8)  # stands in for laying out a page
    return {"pages": PAGES}
