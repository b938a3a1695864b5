import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request
from sqlalchemy import make_url, text
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from shop.models import Product

URL = make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+asyncpg")
QUERY_SECONDS = float(os.environ["QUERY_SECONDS"])

# pg_sleep stands in for a slow query, without needing a core for each.
FIND_PRODUCT = text("""
    SELECT id, name, price_cents
    FROM products, pg_sleep(:seconds) WHERE id = :id
""").bindparams(seconds=QUERY_SECONDS)


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, AsyncEngine]]:
    engine = create_async_engine(
        URL,
        pool_size=int(os.environ["POOL_SIZE"]),
    )
    yield {"engine": engine}
    await engine.dispose()


async def get_engine(request: Request) -> AsyncEngine:
    engine: AsyncEngine = request.state.engine
    return engine


Engine = Annotated[AsyncEngine, Depends(get_engine)]
app = FastAPI(lifespan=lifespan)


@app.get("/products/{product_id}")
async def read_product(product_id: int, engine: Engine) -> Product:
    async with engine.connect() as connection:
        result = await connection.execute(FIND_PRODUCT, {"id": product_id})
    row = result.mappings().first()
    if row is None:
        raise HTTPException(404)
    return Product(**row)
