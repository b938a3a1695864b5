import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg
from fastapi import FastAPI, HTTPException, Request

from shop.models import Product


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    async with asyncpg.create_pool(os.environ["DATABASE_URL"]) as pool:
        yield {"pool": pool}


app = FastAPI(lifespan=lifespan)


@app.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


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
