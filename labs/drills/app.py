import hashlib
import hmac
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Annotated

import requests
from anyio import to_thread
from fastapi import Depends, FastAPI, HTTPException, Request
from pydantic import BaseModel
from sqlalchemy import make_url, text
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from shop.models import NewOrder, Order, Payment, Product, Reference

URL = make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+asyncpg")
PROVIDER = os.environ["PAYMENTS_URL"]
SIGNING_KEY = os.environ.get("SIGNING_KEY", secrets.token_hex()).encode()

FIND_PRODUCT = text("SELECT id, name, price_cents FROM products WHERE id = :id")
BEST_ON_SHELF = text("""SELECT id FROM products WHERE (id - 1) / 100 = (:id - 1) / 100
    ORDER BY (SELECT avg(stars) FROM reviews WHERE product_id = products.id) DESC NULLS LAST, id
    LIMIT 1
""")
FIND_COURIER = text("SELECT days FROM couriers WHERE name = 'standard'")
# pg_sleep stands in for the route planner, which needs its 0.2 s.
PLAN_ROUTE = text("SELECT id % 3 FROM products, pg_sleep(0.2) WHERE id = :id")
ADD_ORDER = text("""INSERT INTO orders (product_id, quantity, reference, status)
    VALUES (:product_id, :quantity, :reference, 'pending') RETURNING id
""")
SET_STATUS = text("UPDATE orders SET status = :status WHERE id = :id")


class Page(Product):
    see_also: int
    signature: str


class Delivery(BaseModel):
    product_id: int
    days: int


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    to_thread.current_default_thread_limiter().total_tokens = int(os.environ["THREADS"])
    engine = create_async_engine(
        URL,
        pool_size=int(os.environ["POOL_SIZE"]),
        max_overflow=int(os.environ["MAX_OVERFLOW"]),
        pool_timeout=float(os.environ["POOL_TIMEOUT"]),
    )
    async with AsyncExitStack() as resources:
        resources.push_async_callback(engine.dispose)
        yield {"engine": engine}


async def get_engine(request: Request) -> AsyncEngine:
    engine: AsyncEngine = request.state.engine
    return engine


Engine = Annotated[AsyncEngine, Depends(get_engine)]
app = FastAPI(lifespan=lifespan)


def ask_provider(reference: str) -> Payment:
    response = requests.post(f"{PROVIDER}/payments/{reference}", timeout=5)
    response.raise_for_status()
    return Payment.model_validate_json(response.content)


def sign(price: str) -> str:
    """Lets the basket tell a price that we quoted from one that was made up."""
    return hmac.digest(SIGNING_KEY, price.encode(), hashlib.sha256).hex()


async def best_on_shelf(connection: AsyncConnection, product_id: int) -> int:
    return int((await connection.execute(BEST_ON_SHELF, {"id": product_id})).scalar_one())


@app.get("/products/{product_id}")
async def read_product(product_id: int, engine: Engine) -> Page:
    async with engine.connect() as connection:
        row = (await connection.execute(FIND_PRODUCT, {"id": product_id})).mappings().first()
        if row is None:
            raise HTTPException(404)
        see_also = await best_on_shelf(connection, product_id)
    return Page(**row, see_also=see_also, signature=sign(f"{product_id}:{row['price_cents']}"))


@app.get("/products/{product_id}/delivery")
async def quote_delivery(product_id: int, engine: Engine) -> Delivery:
    async with engine.connect() as connection:
        days = await connection.scalar(FIND_COURIER)
        detour = await connection.scalar(PLAN_ROUTE, {"id": product_id})
    if days is None or detour is None:
        raise HTTPException(404)
    return Delivery(product_id=product_id, days=days + detour)


@app.post("/orders")
async def check_out(new: NewOrder, engine: Engine) -> Order:
    async with engine.begin() as connection:
        order_id = (await connection.execute(ADD_ORDER, new.model_dump())).scalar_one()
    payment = await to_thread.run_sync(ask_provider, new.reference)
    async with engine.begin() as connection:
        await connection.execute(SET_STATUS, {"id": order_id, "status": payment.status})
    return Order(id=order_id, status=payment.status, **new.model_dump())


@app.post("/refunds/{reference}")
def refund(reference: Reference) -> Payment:
    return ask_provider(reference)
