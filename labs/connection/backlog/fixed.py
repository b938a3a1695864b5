import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx
from fastapi import FastAPI, Request

from shop.models import Payment, Reference

PROVIDER = os.environ["PAYMENTS_URL"]


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    async with httpx.AsyncClient(base_url=PROVIDER, timeout=5) as provider:
        yield {"provider": provider}


app = FastAPI(lifespan=lifespan)


@app.get("/payments/{reference}")
async def read_payment(reference: Reference, request: Request) -> Payment:
    response = await request.state.provider.get(f"/payments/{reference}")
    response.raise_for_status()
    return Payment.model_validate_json(response.content)


@app.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}
