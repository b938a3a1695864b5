import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg
from fastapi import FastAPI, HTTPException, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shop.models import Product

POOL_SIZE = int(os.environ["POOL_SIZE"])
POOL_TIMEOUT = float(os.environ["POOL_TIMEOUT"])
FIND_PRODUCT = """
    SELECT id, name, price_cents FROM products, pg_sleep(0.1) WHERE id = $1
"""


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    async with asyncpg.create_pool(
        os.environ["DATABASE_URL"], min_size=POOL_SIZE, max_size=POOL_SIZE
    ) as pool:
        yield {"pool": pool}


class CancelOnDisconnect:
    """Stop working on a GET when its client hangs up."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "GET":
            return await self.app(scope, receive, send)
        inbox: asyncio.Queue[Message] = asyncio.Queue(maxsize=1)
        answering = False

        async def answer(message: Message) -> None:
            nonlocal answering
            answering = True
            await send(message)

        async def listen() -> None:
            while True:
                message = await receive()
                # The server also says this once the answer has been sent.
                if message["type"] == "http.disconnect" and not answering:
                    handler.cancel()
                    return
                await inbox.put(message)

        handler = asyncio.ensure_future(self.app(scope, inbox.get, answer))
        listener = asyncio.create_task(listen())
        try:
            await handler
        except asyncio.CancelledError:
            if not listener.done():  # someone else cancelled us
                raise
        finally:
            listener.cancel()


app = FastAPI(lifespan=lifespan)
app.add_middleware(CancelOnDisconnect)


@app.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@app.get("/products/{product_id}")
async def read_product(product_id: int, request: Request) -> Product:
    async with request.state.pool.acquire(timeout=POOL_TIMEOUT) as connection:
        row = await connection.fetchrow(FIND_PRODUCT, product_id)
    if row is None:
        raise HTTPException(404)
    return Product(**row)
