import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy import exc, make_url, text
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from shop.models import NewOrder, Order, Product

URL = make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+asyncpg")
TIMEOUT_STATES = ("57014", "55P03")  # statement_timeout, lock_timeout
log = logging.getLogger("shop")

FIND_PRODUCT = text("SELECT id, name, price_cents FROM products WHERE id = :id")
FIND_CUSTOMERS = text(r"""
    SELECT id, name FROM customers
    WHERE regexp_replace(phone, '\D', '', 'g') = :digits
""")
TAKE_STOCK = text("""
    UPDATE products SET stock = stock - :quantity
    WHERE id = :product_id AND stock >= :quantity RETURNING id
""")
ADD_ORDER = text("""
    INSERT INTO orders (product_id, quantity, reference)
    VALUES (:product_id, :quantity, :reference)
    RETURNING id, product_id, quantity, reference, status
""")


class Customer(BaseModel):
    id: int
    name: str


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, AsyncEngine]]:
    engine = create_async_engine(
        URL,
        pool_size=int(os.environ["POOL_SIZE"]),
        max_overflow=0,
        pool_timeout=float(os.environ["POOL_TIMEOUT"]),
    )
    async with engine.connect():  # fail now if there is no database
        pass
    yield {"engine": engine}
    await engine.dispose()


async def get_engine(request: Request) -> AsyncEngine:
    engine: AsyncEngine = request.state.engine
    return engine


Engine = Annotated[AsyncEngine, Depends(get_engine)]
app = FastAPI(lifespan=lifespan)


@app.exception_handler(exc.TimeoutError)
@app.exception_handler(exc.DBAPIError)
async def answer_busy(request: Request, error: Exception) -> JSONResponse:
    """A timeout is a 503 and one line of log. Any other error is still a 500."""
    cause = getattr(error, "orig", error)
    if cause is not error and getattr(cause, "sqlstate", None) not in TIMEOUT_STATES:
        raise error
    log.warning("%s: %s", request.url.path, cause)
    return JSONResponse({"detail": "Busy"}, 503, {"Retry-After": "1"})


@app.get("/products/{product_id}")
async def read_product(product_id: int, engine: Engine) -> Product:
    async with engine.connect() as connection:
        result = await connection.execute(FIND_PRODUCT, {"id": product_id})
    row = result.mappings().first()
    if row is None:
        raise HTTPException(404)
    return Product(**row)


@app.get("/customers")
async def find_customers(phone: str, engine: Engine) -> list[Customer]:
    async with engine.connect() as connection:
        result = await connection.execute(FIND_CUSTOMERS, {"digits": phone})
    return [Customer(**row) for row in result.mappings()]


@app.post("/orders", status_code=201)
async def place_order(order: NewOrder, engine: Engine) -> Order:
    async with engine.begin() as connection:
        if await connection.scalar(TAKE_STOCK, order.model_dump()) is None:
            raise HTTPException(409, "Not in stock")
        result = await connection.execute(ADD_ORDER, order.model_dump())
    return Order(**result.mappings().one())
