import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request
from sqlalchemy import make_url, text
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from shop.models import NewOrder, Order

URL = make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+asyncpg")

# pg_sleep stands in for 100 ms of work in the transaction.
INSERT_ORDER = text("""
    INSERT INTO orders (product_id, quantity, reference)
    SELECT :product_id, :quantity, :reference FROM pg_sleep(0.1) RETURNING *
""")
FIND_PRICE = text("SELECT price_cents FROM products WHERE id = :id")


class Receipt(Order):
    total_cents: int


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    engine = create_async_engine(
        URL,
        pool_size=int(os.environ["POOL_SIZE"]),
        max_overflow=0,
        pool_timeout=float(os.environ["POOL_TIMEOUT"]),
    )
    yield {"engine": engine}
    await engine.dispose()


app = FastAPI(lifespan=lifespan)


async def total_of(order: NewOrder, engine: AsyncEngine) -> int:
    async with engine.connect() as conn:
        result = await conn.execute(FIND_PRICE, {"id": order.product_id})
    return int(result.scalar_one()) * order.quantity


@app.post("/orders")
async def place_order(order: NewOrder, request: Request) -> Receipt:
    engine = request.state.engine
    async with engine.begin() as conn:
        result = await conn.execute(INSERT_ORDER, order.model_dump())
        total = await total_of(order, engine)
    return Receipt(**result.mappings().one(), total_cents=total)
