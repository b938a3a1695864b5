import faulthandler
import os
import signal
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request
from sqlalchemy import create_engine, make_url, text
from sqlalchemy.orm import Session, sessionmaker

from shop.models import Product

URL = make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+psycopg")
POOL_SIZE = int(os.environ["POOL_SIZE"])
MAX_OVERFLOW = 10

# pg_sleep stands in for a query that takes 100 ms.
FIND_PRODUCT = text("""
    SELECT id, name, price_cents
    FROM products, pg_sleep(0.1) WHERE id = :id
""")

faulthandler.register(signal.SIGUSR1)  # on this signal, print every thread's stack


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    engine = create_engine(
        URL,
        pool_size=POOL_SIZE,
        max_overflow=MAX_OVERFLOW,
        pool_timeout=float(os.environ["POOL_TIMEOUT"]),
    )
    yield {"new_session": sessionmaker(engine)}
    engine.dispose()


app = FastAPI(lifespan=lifespan)


def get_session(request: Request) -> Iterator[Session]:
    with request.state.new_session() as session:
        yield session


CONNECTIONS = POOL_SIZE + MAX_OVERFLOW
Database = Annotated[Session, Depends(get_session, max_concurrency=CONNECTIONS)]


@app.get("/products/{product_id}")
def read_product(product_id: int, session: Database) -> Product:
    row = session.execute(FIND_PRODUCT, {"id": product_id}).first()
    if row is None:
        raise HTTPException(404)
    return Product.model_validate(row, from_attributes=True)
