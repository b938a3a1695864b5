import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from databases import Database
from fastapi import FastAPI, HTTPException, Request

from shop.models import Product

URL = os.environ["DATABASE_URL"]
SIZE = int(os.environ["POOL_SIZE"])
SECONDS = float(os.environ["QUERY_SECONDS"])

# pg_sleep stands in for a slow query, without needing a core for each.
FIND_PRODUCT = "SELECT id, name, price_cents FROM products, pg_sleep(:seconds) WHERE id = :id"


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Database]]:
    async with Database(URL, min_size=SIZE, max_size=SIZE) as database:
        yield {"database": database}


app = FastAPI(lifespan=lifespan)


@app.get("/products/{product_id}")
async def read_product(product_id: int, request: Request) -> Product:
    values = {"id": product_id, "seconds": SECONDS}
    row = await request.state.database.fetch_one(FIND_PRODUCT, values)
    if row is None:
        raise HTTPException(404)
    return Product(**row)
