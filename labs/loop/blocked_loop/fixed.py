import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg
import httpx
from fastapi import FastAPI, HTTPException, Request

from shop.models import Payment, Product, Reference

PROVIDER = os.environ["PAYMENTS_URL"]


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    async with (
        asyncpg.create_pool(os.environ["DATABASE_URL"]) as pool,
        httpx.AsyncClient(base_url=PROVIDER, timeout=5) as provider,
    ):
        yield {"pool": pool, "provider": provider}


app = FastAPI(lifespan=lifespan)


@app.get("/payments/{reference}")
async def read_payment(reference: Reference, request: Request) -> Payment:
    response = await request.state.provider.get(f"/payments/{reference}")
    response.raise_for_status()
    return Payment.model_validate_json(response.content)


@app.get("/products/{product_id}")
async def read_product(product_id: int, request: Request) -> Product:
    async with request.state.pool.acquire(timeout=5) as connection:
        row = await connection.fetchrow(
            "SELECT id, name, price_cents FROM products WHERE id = $1",
            product_id,
        )
    if row is None:
        raise HTTPException(404)
    return Product(**row)
