import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
from fastapi import FastAPI, HTTPException, Request
from sqlalchemy import make_url, text
from sqlalchemy.ext.asyncio import create_async_engine

from shop.models import Order, Payment

URL = make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+asyncpg")
POOL_SIZE = int(os.environ["POOL_SIZE"])

FIND_ORDER = text("""
    SELECT id, product_id, quantity, reference, status
    FROM orders WHERE id = :id
""")


class OrderPage(Order):
    payment: Payment


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    engine = create_async_engine(URL, pool_size=POOL_SIZE, max_overflow=0)
    async with engine.connect():  # if the database is out of reach, fail now
        pass
    async with aiohttp.ClientSession(
        os.environ["PAYMENTS_URL"],
        timeout=aiohttp.ClientTimeout(total=5),
        raise_for_status=True,
    ) as provider:
        yield {"engine": engine, "provider": provider}
    await engine.dispose()


app = FastAPI(lifespan=lifespan)


async def ask_provider(request: Request, reference: str) -> Payment:
    async with request.state.provider.get(f"/payments/{reference}") as response:
        return Payment.model_validate_json(await response.read())


@app.get("/orders/{order_id}")
async def read_order(order_id: int, request: Request) -> OrderPage:
    async with request.state.engine.connect() as connection:
        result = await connection.execute(FIND_ORDER, {"id": order_id})
        order = result.mappings().first()
        if order is None:
            raise HTTPException(404)
        payment = await ask_provider(request, order["reference"])
    return OrderPage(**order, payment=payment)


# For operators: in production, do not let the proxy pass /internal on.
@app.get("/internal/pool")
async def read_pool(request: Request) -> str:
    return str(request.state.engine.pool.status())
