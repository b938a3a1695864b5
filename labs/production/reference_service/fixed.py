"""The shop, written to stay up. It runs behind nginx and through PgBouncer.

Apply production.sql first: it holds the database's timeouts and an index.
The proxy limits the size of a body. Authentication is left to you.
"""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated, Literal

import anyio
import httpx
from fastapi import Depends, FastAPI, HTTPException, Path, Request
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, SecretStr
from sqlalchemy import exc, make_url, text
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shop.models import NewOrder, Order, Payment, Product

logger = logging.getLogger("uvicorn.error")  # goes wherever the server's own log goes

RETRY_LATER = {"Retry-After": "1"}
LARGEST_INTEGER = 2**31 - 1  # PostgreSQL's
EXPORT_PAGE = 500


# Settings


class Settings(BaseModel, hide_input_in_errors=True):
    """Read from the environment. Sizes are for one worker; times are in seconds."""

    database_url: SecretStr
    payments_url: str
    pool_size: PositiveInt = 5
    export_pool_size: PositiveInt = 1
    max_in_flight: PositiveInt = 10
    request_timeout: PositiveFloat = 8  # below the proxy's
    payments_timeout: PositiveFloat = 5
    pool_timeout: PositiveFloat = 3


settings = Settings.model_validate({k.lower(): v for k, v in os.environ.items()})


# What every request passes through


@dataclass
class Vitals:
    in_flight: int = 0
    refused: int = 0


class Admission:
    """Work on `limit` requests at a time, and refuse the rest at once."""

    def __init__(self, app: ASGIApp, limit: int, vitals: Vitals) -> None:
        self.app = app
        self.limit = limit
        self.vitals = vitals

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == "/health":
            return await self.app(scope, receive, send)
        if self.vitals.in_flight >= self.limit:
            self.vitals.refused += 1
            busy = JSONResponse({"detail": "Busy"}, 503, RETRY_LATER)
            return await busy(scope, receive, send)
        self.vitals.in_flight += 1
        try:
            await self.app(scope, receive, send)
        finally:
            self.vitals.in_flight -= 1


class Deadline:
    """Cancel a request that has not begun to answer within `seconds`.

    A GET is also cancelled when its client leaves. A write is left to finish.
    """

    def __init__(self, app: ASGIApp, seconds: float) -> None:
        self.app = app
        self.seconds = seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        deadline = asyncio.timeout(self.seconds)
        inbox: asyncio.Queue[Message] = asyncio.Queue(maxsize=1)
        answering = abandoned = False

        async def answer(message: Message) -> None:
            nonlocal answering
            answering = True
            if not deadline.expired():
                deadline.reschedule(None)  # a stream may take as long as it needs
            await send(message)

        async def listen() -> None:
            nonlocal abandoned
            while True:
                message = await receive()
                abandoned = message["type"] == "http.disconnect"
                if abandoned and not answering and not deadline.expired():
                    deadline.reschedule(0)
                await inbox.put(message)

        try:
            async with deadline:
                if scope["method"] != "GET":
                    return await self.app(scope, receive, answer)
                listener = asyncio.create_task(listen())
                try:
                    await self.app(scope, inbox.get, answer)
                finally:
                    listener.cancel()
        except TimeoutError:
            if not deadline.expired():
                raise
            if not abandoned:
                logger.warning("Out of time: %s %r", scope["method"], scope["path"])
                late = JSONResponse({"detail": "Out of time"}, 503, RETRY_LATER)
                await late(scope, receive, send)


# What a worker owns


@dataclass(frozen=True)
class Resources:
    database: AsyncEngine
    exports: AsyncEngine  # so that exports take none of the shop's connections
    provider: httpx.AsyncClient


def create_engine(pool_size: int) -> AsyncEngine:
    url = make_url(settings.database_url.get_secret_value())
    return create_async_engine(
        url.set(drivername="postgresql+asyncpg"),
        pool_size=pool_size,
        max_overflow=0,  # so that pool_size is the ceiling
        pool_timeout=settings.pool_timeout,
        pool_pre_ping=True,
        pool_recycle=300,  # below any idle limit between here and PgBouncer
        hide_parameters=True,  # keeps customers' data out of the log
        connect_args={
            "statement_cache_size": 0,  # safe behind any PgBouncer
            "timeout": settings.pool_timeout,  # for connecting
        },
    )


async def log_vitals(database: AsyncEngine) -> None:
    """Every ten seconds, write the line that you will want during an incident."""
    while True:
        lag = 0.0
        for _ in range(100):
            due = time.monotonic() + 0.1
            await asyncio.sleep(0.1)
            lag = max(lag, time.monotonic() - due)
        pool = database.pool.status()
        logger.info("%s, worst loop lag %.0f ms. %s", vitals, lag * 1000, pool)


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Resources]]:
    database = create_engine(settings.pool_size)
    exports = create_engine(settings.export_pool_size)
    watcher = asyncio.create_task(log_vitals(database))
    try:
        async with httpx.AsyncClient(
            base_url=settings.payments_url, timeout=settings.payments_timeout
        ) as provider:
            yield {"resources": Resources(database, exports, provider)}
    finally:
        watcher.cancel()
        await database.dispose()
        await exports.dispose()


async def get_resources(request: Request) -> Resources:
    """Hands out pools, never a connection. Being async, it needs no thread."""
    resources: Resources = request.state.resources
    return resources


def unavailable(what: str, error: Exception) -> HTTPException:
    logger.warning("%s is unavailable: %r", what, error)
    return HTTPException(503, f"{what} is unavailable", RETRY_LATER)


@asynccontextmanager
async def transaction(engine: AsyncEngine) -> AsyncIterator[AsyncConnection]:
    """The only way to a connection. Put nothing but queries inside it.

    Trouble that will pass becomes a 503. A bug is still a 500.
    """
    try:
        async with engine.begin() as connection:
            yield connection
    except (exc.TimeoutError, exc.OperationalError, OSError) as error:
        raise unavailable("The database", error) from error
    except exc.DBAPIError as error:
        if error.connection_invalidated:
            raise unavailable("The database", error) from error
        raise


# The shop

Shop = Annotated[Resources, Depends(get_resources)]
ProductId = Annotated[int, Path(ge=1, le=LARGEST_INTEGER)]

vitals = Vitals()
app = FastAPI(lifespan=lifespan)
app.add_middleware(Deadline, seconds=settings.request_timeout)
# Added last, so it runs first: a refusal should cost as little as possible.
app.add_middleware(Admission, limit=settings.max_in_flight, vitals=vitals)

FIND_PRODUCT = text("SELECT id, name, price_cents FROM products WHERE id = :id")
INSERT_ORDER = text("""
    INSERT INTO orders (product_id, quantity, reference)
    VALUES (:product_id, :quantity, :reference)
    ON CONFLICT (reference) DO NOTHING
""")
TAKE_STOCK = text("UPDATE products SET stock = stock - :quantity WHERE id = :product_id")
FIND_ORDER = text("""
    SELECT id, product_id, quantity, reference, status FROM orders
    WHERE reference = :reference
""")
MARK_PAID = text("UPDATE orders SET status = 'paid' WHERE id = :id")
NEXT_ORDERS = text("""
    SELECT id, product_id, quantity, reference, status FROM orders
    WHERE product_id = :product_id AND id > :after ORDER BY id LIMIT :page
""")
# By SQLSTATE: the foreign key on orders, and the check that stock is never negative.
REFUSALS = {"23503": "No such product", "23514": "Too few left in stock"}


class OrderForm(NewOrder):
    product_id: int = Field(ge=1, le=LARGEST_INTEGER)
    quantity: int = Field(ge=1, le=LARGEST_INTEGER)


@app.get("/health")
async def health() -> dict[str, Literal["ok"]]:
    """Is the loop turning? A restart would not mend the database, so don't ask it."""
    return {"status": "ok"}


@app.get("/products/{product_id}")
async def read_product(product_id: ProductId, shop: Shop) -> Product:
    async with transaction(shop.database) as connection:
        result = await connection.execute(FIND_PRODUCT, {"id": product_id})
    row = result.mappings().first()
    if row is None:
        raise HTTPException(404)
    return Product(**row)


@app.post("/orders")
async def place_order(form: OrderForm, shop: Shop) -> Order:
    """Safe to send again: a repeat carries on from wherever the last try stopped."""
    async with transaction(shop.database) as connection:
        order = await store_once(connection, form)
    if order.status == "placed":
        await charge(shop.provider, order)  # with no connection held
        async with transaction(shop.database) as connection:
            await connection.execute(MARK_PAID, {"id": order.id})
        order.status = "paid"
    return order


async def store_once(connection: AsyncConnection, form: OrderForm) -> Order:
    """Takes its caller's connection. Asking the pool for a second could deadlock."""
    values = form.model_dump()
    try:
        if (await connection.execute(INSERT_ORDER, values)).rowcount:
            await connection.execute(TAKE_STOCK, values)
    except exc.IntegrityError as error:
        if reason := REFUSALS.get(getattr(error.orig, "sqlstate", "")):
            raise HTTPException(409, reason) from error
        raise
    order = Order(**(await connection.execute(FIND_ORDER, values)).mappings().one())
    if (order.product_id, order.quantity) != (form.product_id, form.quantity):
        raise HTTPException(409, "That reference belongs to another order")
    return order


async def charge(provider: httpx.AsyncClient, order: Order) -> None:
    """The provider must charge a reference once, however often it is asked."""
    try:
        response = await provider.post(f"/payments/{order.reference}")
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise unavailable("The payment provider", error) from error
    if Payment.model_validate_json(response.content).status != "paid":
        raise HTTPException(402, "The payment was declined")


@app.get("/products/{product_id}/orders")
async def export_orders(product_id: ProductId, shop: Shop) -> StreamingResponse:
    """One order a line. No connection is held while the client reads."""

    async def pages(orders: list[Order]) -> AsyncIterator[str]:
        while orders:
            yield "".join(order.model_dump_json() + "\n" for order in orders)
            orders = await next_orders(shop.exports, product_id, orders[-1].id)

    # Read before the status is sent, while a failure can still be a 503.
    first = await next_orders(shop.exports, product_id, after=0)
    return StreamingResponse(pages(first), media_type="application/x-ndjson")


async def next_orders(engine: AsyncEngine, product_id: int, after: int) -> list[Order]:
    values = {"product_id": product_id, "after": after, "page": EXPORT_PAGE}
    # When a stream's client leaves, every await in it is cancelled, even the one
    # that returns the connection. So stop here, between pages, and not inside one.
    await anyio.lowlevel.checkpoint()
    with anyio.CancelScope(shield=True):
        async with transaction(engine) as connection:
            result = await connection.execute(NEXT_ORDERS, values)
    return [Order(**row) for row in result.mappings()]
