import asyncio
import os

import asyncpg
from fastapi import FastAPI, HTTPException

from shop.models import Product

URL = os.environ["DATABASE_URL"]
FIND_PRODUCT = "SELECT id, name, price_cents FROM products WHERE id = $1"

# There is no await at the top of a module, so run a loop for a moment.
loop = asyncio.new_event_loop()
pool = loop.run_until_complete(asyncpg.create_pool(URL, loop=loop))

app = FastAPI()


@app.get("/products/{product_id}")
async def read_product(product_id: int) -> Product:
    async with pool.acquire(timeout=5) as connection:
        row = await connection.fetchrow(FIND_PRODUCT, product_id)
    if row is None:
        raise HTTPException(404)
    return Product(**row)
