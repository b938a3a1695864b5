import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, HTTPException
from sqlalchemy import make_url, text
from sqlalchemy.ext.asyncio import create_async_engine

from shop.models import Product

URL = make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+asyncpg")

# pg_sleep makes the query last long enough for two to overlap.
FIND_PRODUCT = text("SELECT id, name, price_cents FROM products, pg_sleep(0.01) WHERE id = :id")

engine = create_async_engine(URL)


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    await engine.dispose()


app = FastAPI(lifespan=lifespan)


@app.get("/products/{product_id}")
async def read_product(product_id: int) -> Product:
    async with engine.connect() as connection:
        result = await connection.execute(FIND_PRODUCT, {"id": product_id})
    row = result.mappings().first()
    if row is None:
        raise HTTPException(404)
    return Product(**row)


@app.get("/worker")
async def read_worker() -> int:
    """The lab uses this to give every worker a client."""
    return os.getpid()
