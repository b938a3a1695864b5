import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg
from fastapi import FastAPI, Request

from shop.models import NewOrder, Order

POOL_SIZE = int(os.environ["POOL_SIZE"])

# pg_sleep stands in for 100 ms of work in the transaction.
INSERT_ORDER = """
    INSERT INTO orders (product_id, quantity, reference)
    SELECT $1, $2, $3 FROM pg_sleep(0.1) RETURNING *
"""
FIND_PRICE = "SELECT price_cents FROM products WHERE id = $1"


class Receipt(Order):
    total_cents: int


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    async with asyncpg.create_pool(
        os.environ["DATABASE_URL"], min_size=POOL_SIZE, max_size=POOL_SIZE
    ) as pool:
        yield {"pool": pool}


app = FastAPI(lifespan=lifespan)


async def total_of(order: NewOrder, pool: asyncpg.Pool) -> int:
    price: int = await pool.fetchval(FIND_PRICE, order.product_id, timeout=1)
    return price * order.quantity


@app.post("/orders")
async def place_order(order: NewOrder, request: Request) -> Receipt:
    pool = request.state.pool
    async with pool.acquire(timeout=1) as conn, conn.transaction():
        row = await conn.fetchrow(
            INSERT_ORDER,
            order.product_id,
            order.quantity,
            order.reference,
        )
        total = await total_of(order, pool)
    return Receipt(**row, total_cents=total)
