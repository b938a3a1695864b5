import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg
from fastapi import FastAPI, HTTPException, Request

URL = os.environ["DATABASE_URL"]
SIZE = int(os.environ["POOL_SIZE"])

SALES_RANK = """
    SELECT rank FROM (
        SELECT product_id, rank() OVER (ORDER BY sum(quantity) DESC)
        FROM sales GROUP BY product_id
    ) AS ranking WHERE product_id = $1
"""


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    async with asyncpg.create_pool(URL, min_size=SIZE, max_size=SIZE) as pool:
        yield {"pool": pool}


app = FastAPI(lifespan=lifespan)


@app.get("/products/{product_id}/rank")
async def read_rank(product_id: int, request: Request) -> dict[str, int]:
    async with request.state.pool.acquire(timeout=10) as connection:
        rank = await connection.fetchval(SALES_RANK, product_id)
    if rank is None:
        raise HTTPException(404)
    return {"id": product_id, "rank": rank}
