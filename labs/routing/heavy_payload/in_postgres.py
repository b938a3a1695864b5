import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime

import asyncpg
from fastapi import FastAPI, Request, Response

from shop.models import Order

ORDERS = """
    SELECT id, product_id, quantity, reference, status, placed_at
    FROM orders ORDER BY id LIMIT 10000
"""


class PlacedOrder(Order):
    placed_at: datetime


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    async with asyncpg.create_pool(os.environ["DATABASE_URL"]) as pool:
        yield {"pool": pool}


app = FastAPI(lifespan=lifespan)


@app.get("/orders", response_model=list[PlacedOrder])  # for the docs only
async def export_orders(request: Request) -> Response:
    async with request.state.pool.acquire(timeout=5) as connection:
        text = await connection.fetchval(
            f"SELECT coalesce(json_agg(o ORDER BY id), '[]') FROM ({ORDERS}) o"
        )
    return Response(text, media_type="application/json")


@app.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}
