import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, HTTPException
from sqlalchemy import create_engine, make_url, text

from shop.models import Product

URL = make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+psycopg")

# pg_sleep makes the query last long enough for two to overlap.
FIND_PRODUCT = text("SELECT id, name, price_cents FROM products, pg_sleep(0.01) WHERE id = :id")

engine = create_engine(
    URL,
    isolation_level="AUTOCOMMIT",
    connect_args={"prepare_threshold": None},
)


def check_database() -> None:
    """Refuse to start if the database cannot be reached."""
    with engine.connect() as connection:
        connection.execute(text("SELECT 1"))


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    check_database()  # it blocks the loop, but nothing is being served yet
    yield
    engine.dispose()


app = FastAPI(lifespan=lifespan)


@app.get("/products/{product_id}")
def read_product(product_id: int) -> Product:
    with engine.connect() as connection:
        result = connection.execute(FIND_PRODUCT, {"id": product_id})
        row = result.mappings().first()
    if row is None:
        raise HTTPException(404)
    return Product(**row)


@app.get("/worker")
async def read_worker() -> int:
    """The lab uses this to give every worker a client."""
    return os.getpid()
