import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import StreamingResponse
from sqlalchemy import make_url, text
from sqlalchemy.ext.asyncio import AsyncSession, async_sessionmaker, create_async_engine

from shop.models import Product

URL = make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+asyncpg")

FIND_PRODUCT = text("SELECT id, name, price_cents FROM products WHERE id = :id")
# pg_sleep makes 1,000 rows take as long as a large export: 50 ms for every 100.
PRICE_LIST = text("""SELECT id, price_cents,
    CASE WHEN id % 100 = 0 THEN pg_sleep(0.05) END
    FROM products ORDER BY id
""")


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    engine = create_async_engine(
        URL,
        pool_size=int(os.environ["POOL_SIZE"]),
        max_overflow=0,
        pool_timeout=float(os.environ["POOL_TIMEOUT"]),
    )
    yield {"new_session": async_sessionmaker(engine)}
    await engine.dispose()


async def get_session(request: Request) -> AsyncIterator[AsyncSession]:
    async with request.state.new_session() as session:
        yield session


Database = Annotated[AsyncSession, Depends(get_session)]
app = FastAPI(lifespan=lifespan)


@app.get("/products/{product_id}")
async def read_product(product_id: int, session: Database) -> Product:
    row = (await session.execute(FIND_PRODUCT, {"id": product_id})).first()
    if row is None:
        raise HTTPException(404)
    return Product.model_validate(row, from_attributes=True)


async def csv_pages(session: AsyncSession) -> AsyncIterator[str]:
    result = await session.stream(PRICE_LIST)
    async for rows in result.partitions(100):
        yield "".join(f"{row.id},{row.price_cents}\n" for row in rows)


@app.get("/prices.csv")
async def export_prices(session: Database) -> StreamingResponse:
    return StreamingResponse(csv_pages(session), media_type="text/csv")
