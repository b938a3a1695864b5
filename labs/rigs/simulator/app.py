"""The service that the site's simulator models. Each of its sliders is a setting here."""

import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import make_url, text
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from shop.models import Product

URL = make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+asyncpg")
BLOCKING_SECONDS = float(os.environ["BLOCKING_MS"]) / 1000
QUERY_SECONDS = float(os.environ["QUERY_MS"]) / 1000
IN_THREAD = os.environ["IN_THREAD"] == "1"

FIND_PRODUCT = text("""
    SELECT id, name, price_cents
    FROM products, pg_sleep(:seconds) WHERE id = :id
""")


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, AsyncEngine]]:
    engine = create_async_engine(
        URL,
        pool_size=int(os.environ["POOL_SIZE"]),
        max_overflow=int(os.environ["MAX_OVERFLOW"]),
        pool_timeout=float(os.environ["POOL_TIMEOUT"]),
        connect_args={"statement_cache_size": 0},  # safe behind any PgBouncer
    )
    # An engine's first query does one-off work, which the model leaves out.
    async with engine.connect() as connection:
        await connection.execute(FIND_PRODUCT, {"id": 1, "seconds": 0})
    yield {"engine": engine}
    await engine.dispose()


app = FastAPI(lifespan=lifespan)


@app.get("/products/{product_id}")
async def read_product(product_id: int, request: Request) -> Product:
    if IN_THREAD:
        await run_in_threadpool(time.sleep, BLOCKING_SECONDS)
    elif BLOCKING_SECONDS:
        time.sleep(BLOCKING_SECONDS)
    async with request.state.engine.connect() as connection:
        result = await connection.execute(
            FIND_PRODUCT, {"id": product_id, "seconds": QUERY_SECONDS}
        )
    return Product(**result.mappings().one())
