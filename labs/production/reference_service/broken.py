"""The shop, written the usual way."""

import os
from collections.abc import AsyncIterator
from typing import Annotated

import httpx
from fastapi import Depends, FastAPI, HTTPException
from fastapi.responses import StreamingResponse
from sqlalchemy import make_url, text
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

from shop.models import NewOrder, Order, Product

engine = create_async_engine(
    make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+asyncpg"),
    connect_args={"statement_cache_size": 0},  # for PgBouncer
)
provider = httpx.AsyncClient(base_url=os.environ["PAYMENTS_URL"])


async def get_session() -> AsyncIterator[AsyncSession]:
    async with AsyncSession(engine) as session:
        yield session


Session = Annotated[AsyncSession, Depends(get_session)]
app = FastAPI()

FIND_PRODUCT = text("SELECT id, name, price_cents FROM products WHERE id = :id")
INSERT_ORDER = text("""
    INSERT INTO orders (product_id, quantity, reference, status)
    VALUES (:product_id, :quantity, :reference, 'paid')
    RETURNING id, product_id, quantity, reference, status
""")
TAKE_STOCK = text("UPDATE products SET stock = stock - :quantity WHERE id = :product_id")
ALL_ORDERS = text("""
    SELECT id, product_id, quantity, reference, status FROM orders
    WHERE product_id = :product_id ORDER BY id
""")


@app.get("/health")
async def health(session: Session) -> dict[str, str]:
    await session.execute(text("SELECT 1"))
    return {"status": "ok"}


@app.get("/products/{product_id}")
async def read_product(product_id: int, session: Session) -> Product:
    result = await session.execute(FIND_PRODUCT, {"id": product_id})
    row = result.mappings().first()
    if row is None:
        raise HTTPException(404)
    return Product(**row)


@app.post("/orders")
async def place_order(form: NewOrder, session: Session) -> Order:
    result = await session.execute(INSERT_ORDER, form.model_dump())
    await session.execute(TAKE_STOCK, form.model_dump())
    response = await provider.post(f"/payments/{form.reference}")
    response.raise_for_status()
    await session.commit()
    return Order(**result.mappings().one())


@app.get("/products/{product_id}/orders")
async def export_orders(product_id: int, session: Session) -> StreamingResponse:
    async def lines() -> AsyncIterator[str]:
        result = await session.stream(ALL_ORDERS, {"product_id": product_id})
        async for row in result.mappings():
            yield Order(**row).model_dump_json() + "\n"

    return StreamingResponse(lines(), media_type="application/x-ndjson")
