import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg
from fastapi import FastAPI, HTTPException, Request

from shop.models import Product

URL = os.environ["DATABASE_URL"]
SIZE = int(os.environ["POOL_SIZE"])
SECONDS = float(os.environ["QUERY_SECONDS"])

# pg_sleep stands in for a slow query, without needing a core for each.
FIND_PRODUCT = "SELECT id, name, price_cents FROM products, pg_sleep($2) WHERE id = $1"


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    async with asyncpg.create_pool(URL, min_size=SIZE, max_size=SIZE) as pool:
        yield {"pool": pool}


app = FastAPI(lifespan=lifespan)


@app.get("/products/{product_id}")
async def read_product(product_id: int, request: Request) -> Product:
    async with request.state.pool.acquire() as connection:
        row = await connection.fetchrow(FIND_PRODUCT, product_id, SECONDS)
    if row is None:
        raise HTTPException(404)
    return Product(**row)
