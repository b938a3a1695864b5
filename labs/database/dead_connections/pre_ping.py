import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request
from sqlalchemy import make_url, text
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from shop.models import NewOrder, Order, Product

URL = make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+asyncpg")
QUERY_SECONDS = float(os.environ["QUERY_SECONDS"])

# pg_sleep keeps a read going for long enough to be interrupted.
FIND_PRODUCT = text("""
    SELECT id, name, price_cents
    FROM products, pg_sleep(:seconds) WHERE id = :id
""").bindparams(seconds=QUERY_SECONDS)
ADD_ORDER = text("""
    INSERT INTO orders (product_id, quantity, reference)
    VALUES (:product_id, :quantity, :reference)
    RETURNING id, product_id, quantity, reference, status
""")


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, AsyncEngine]]:
    engine = create_async_engine(
        URL,
        pool_size=int(os.environ["POOL_SIZE"]),
        max_overflow=0,
        pool_timeout=float(os.environ["POOL_TIMEOUT"]),
        pool_recycle=int(os.environ["POOL_RECYCLE"]),
        pool_pre_ping=True,
    )
    yield {"engine": engine}
    await engine.dispose()


async def get_engine(request: Request) -> AsyncEngine:
    engine: AsyncEngine = request.state.engine
    return engine


Engine = Annotated[AsyncEngine, Depends(get_engine)]
app = FastAPI(lifespan=lifespan)


async def find_product(engine: AsyncEngine, product_id: int) -> Product:
    async with engine.connect() as connection:
        result = await connection.execute(FIND_PRODUCT, {"id": product_id})
    row = result.mappings().first()
    if row is None:
        raise HTTPException(404)
    return Product(**row)


async def store_order(engine: AsyncEngine, order: NewOrder) -> Order:
    async with engine.begin() as connection:
        result = await connection.execute(ADD_ORDER, order.model_dump())
    return Order(**result.mappings().one())


@app.get("/products/{product_id}")
async def read_product(product_id: int, engine: Engine) -> Product:
    return await find_product(engine, product_id)


@app.post("/orders", status_code=201)
async def place_order(order: NewOrder, engine: Engine) -> Order:
    return await store_order(engine, order)
