import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg
from fastapi import FastAPI, HTTPException, Request

from shop.models import Product

POOL_SIZE = int(os.environ["POOL_SIZE"])
POOL_TIMEOUT = float(os.environ["POOL_TIMEOUT"])
FIND_PRODUCT = """
    SELECT id, name, price_cents FROM products, pg_sleep(0.1) WHERE id = $1
"""


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    async with asyncpg.create_pool(
        os.environ["DATABASE_URL"], min_size=POOL_SIZE, max_size=POOL_SIZE
    ) as pool:
        yield {"pool": pool}


app = FastAPI(lifespan=lifespan)


@app.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@app.get("/products/{product_id}")
async def read_product(product_id: int, request: Request) -> Product:
    async with request.state.pool.acquire(timeout=POOL_TIMEOUT) as connection:
        row = await connection.fetchrow(FIND_PRODUCT, product_id)
    if row is None:
        raise HTTPException(404)
    return Product(**row)
