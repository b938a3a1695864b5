import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from difflib import SequenceMatcher
from typing import Annotated

import asyncpg
from fastapi import FastAPI, HTTPException, Request
from pydantic import BaseModel, StringConstraints

from shop.models import Product

QUERY_SECONDS = float(os.environ["QUERY_SECONDS"])

# pg_sleep stands in for a slow query, without needing a core for each.
FIND_PRODUCT = """
    SELECT id, name, price_cents FROM products, pg_sleep($2) WHERE id = $1
"""


class Search(BaseModel):
    text: Annotated[str, StringConstraints(max_length=80)]


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    url = os.environ["DATABASE_URL"]
    async with asyncpg.create_pool(url, min_size=10, max_size=10) as pool:
        rows = await pool.fetch("SELECT id, name, price_cents FROM products")
        yield {"pool": pool, "catalogue": [Product(**row) for row in rows]}


app = FastAPI(lifespan=lifespan)


def closest(text: str, catalogue: list[Product]) -> Product:
    def likeness(product: Product) -> float:
        label = f"{product.name} {product.id}"
        return SequenceMatcher(None, text, label).ratio()

    return max(catalogue, key=likeness)


@app.post("/search")
async def search(query: Search, request: Request) -> Product:
    return closest(query.text, request.state.catalogue)


@app.post("/price-lists")
async def match_price_list(lines: list[Search], request: Request) -> list[int]:
    return [closest(line.text, request.state.catalogue).id for line in lines]


@app.get("/products/{product_id}")
async def read_product(product_id: int, request: Request) -> Product:
    async with request.state.pool.acquire(timeout=5) as connection:
        row = await connection.fetchrow(FIND_PRODUCT, product_id, QUERY_SECONDS)
    if row is None:
        raise HTTPException(404)
    return Product(**row)


@app.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}
