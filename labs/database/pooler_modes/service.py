import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

import asyncpg
from fastapi import Depends, FastAPI, HTTPException, Request

from shop.models import NewOrder, Order, Product

POOL_SIZE = int(os.environ["POOL_SIZE"])
QUERY_SECONDS = float(os.environ["QUERY_SECONDS"])

# pg_sleep stands in for a query that takes a while.
FIND_PRODUCT = """
    SELECT id, name, price_cents FROM products, pg_sleep($2) WHERE id = $1
"""
TAKE_STOCK = """
    UPDATE products SET stock = stock - $2
    WHERE id = $1 AND stock >= $2 RETURNING id
"""
ADD_ORDER = """
    INSERT INTO orders (product_id, quantity, reference) VALUES ($1, $2, $3)
    RETURNING id, product_id, quantity, reference, status
"""


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, asyncpg.Pool]]:
    async with asyncpg.create_pool(
        os.environ["DATABASE_URL"],
        min_size=POOL_SIZE,
        max_size=POOL_SIZE,
        statement_cache_size=0,  # no named statements behind a pooler
    ) as pool:
        yield {"pool": pool}


async def get_pool(request: Request) -> asyncpg.Pool:
    return request.state.pool


Pool = Annotated[asyncpg.Pool, Depends(get_pool)]
app = FastAPI(lifespan=lifespan)


@app.get("/products/{product_id}")
async def read_product(product_id: int, pool: Pool) -> Product:
    async with pool.acquire(timeout=5) as db:
        row = await db.fetchrow(FIND_PRODUCT, product_id, QUERY_SECONDS)
    if row is None:
        raise HTTPException(404)
    return Product(**row)


@app.post("/orders", status_code=201)
async def place_order(order: NewOrder, pool: Pool) -> Order:
    item = order.product_id, order.quantity
    async with pool.acquire(timeout=5) as db, db.transaction():
        if await db.fetchval(TAKE_STOCK, *item) is None:
            raise HTTPException(409, "Not in stock")
        row = await db.fetchrow(ADD_ORDER, *item, order.reference)
    return Order(**row)
