import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

import httpx
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import StreamingResponse
from sqlalchemy import make_url, text
from sqlalchemy.ext.asyncio import AsyncSession, async_sessionmaker, create_async_engine

from shop.models import NewOrder, Order, Payment, Product

URL = make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+asyncpg")
PROVIDER = os.environ["PAYMENTS_URL"]
POOL_SIZE = int(os.environ["POOL_SIZE"])
POOL_TIMEOUT = float(os.environ["POOL_TIMEOUT"])

FIND_PRODUCT = text("SELECT id, name, price_cents FROM products WHERE id = :id")
ADD_ORDER = text("""
    INSERT INTO orders (product_id, quantity, reference, status)
    VALUES (:product_id, :quantity, :reference, 'pending') RETURNING id
""")
SET_STATUS = text("UPDATE orders SET status = :status WHERE id = :id")
# pg_sleep stands in for a long report, without needing a core for each.
STOCK_REPORT = text("SELECT sum(stock) FROM products, pg_sleep(1.5)")


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    engine = create_async_engine(
        URL,
        pool_size=POOL_SIZE,
        max_overflow=0,
        pool_timeout=POOL_TIMEOUT,
    )
    async with httpx.AsyncClient(base_url=PROVIDER, timeout=5) as provider:
        yield {
            "sessions": async_sessionmaker(engine),
            "provider": provider,
        }
    await engine.dispose()


async def get_session(request: Request) -> AsyncIterator[AsyncSession]:
    async with request.state.sessions() as session:
        yield session
        await session.commit()


Session = Annotated[AsyncSession, Depends(get_session)]
app = FastAPI(lifespan=lifespan)


async def find_product(session: AsyncSession, product_id: int) -> Product:
    result = await session.execute(FIND_PRODUCT, {"id": product_id})
    row = result.mappings().first()
    if row is None:
        raise HTTPException(404)
    return Product(**row)


async def charge(provider: httpx.AsyncClient, reference: str) -> str:
    response = await provider.post(f"/payments/{reference}")
    response.raise_for_status()
    return Payment.model_validate_json(response.content).status


async def count_down(product: Product) -> AsyncIterator[str]:
    for tenths_left in range(15, 0, -1):
        yield f"data: {product.id} {tenths_left}\n\n"
        await asyncio.sleep(0.1)


@app.get("/products/{product_id}")
async def read_product(product_id: int, session: Session) -> Product:
    return await find_product(session, product_id)


@app.post("/orders")
async def check_out(new: NewOrder, session: Session, request: Request) -> Order:
    order_id = await session.scalar(ADD_ORDER, new.model_dump())
    status = await charge(request.state.provider, new.reference)
    await session.execute(SET_STATUS, {"id": order_id, "status": status})
    return Order(id=order_id, status=status, **new.model_dump())


@app.get("/products/{product_id}/countdown")
async def watch_sale(product_id: int, session: Session) -> StreamingResponse:
    product = await find_product(session, product_id)
    return StreamingResponse(count_down(product), media_type="text/event-stream")


@app.get("/reports/stock")
async def report_stock(session: Session) -> dict[str, int]:
    return {"units": await session.scalar(STOCK_REPORT)}
