"""Starlette, since it starts sooner than FastAPI. The sleep shows in a backend's title."""

import os
from contextlib import asynccontextmanager

import asyncpg
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

QUERY = "SELECT id, price_cents FROM products, pg_sleep(0.1) WHERE id = $1"


@asynccontextmanager
async def lifespan(app):
    async with asyncpg.create_pool(os.environ["DATABASE_URL"], min_size=2, max_size=2) as pool:
        yield {"pool": pool}


async def product(request):
    return JSONResponse(dict(await request.state.pool.fetchrow(QUERY, request.path_params["n"])))


app = Starlette(routes=[Route("/products/{n:int}", product)], lifespan=lifespan)
