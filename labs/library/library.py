"""A library's catalogue: one table, one route, and a call to a service that has the covers."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException
from sqlalchemy import make_url, text
from sqlalchemy.ext.asyncio import AsyncSession, async_sessionmaker, create_async_engine

from underload.probe import Probe

url = make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+asyncpg")
engine = create_async_engine(url)
Session = async_sessionmaker(engine)

BOOKS = """
CREATE TABLE IF NOT EXISTS books AS
SELECT id, 'Volume ' || id AS title FROM generate_series(1, 1000) AS id
"""
TITLE = text("SELECT title FROM books WHERE id = :id")


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with engine.begin() as connection:
        await connection.execute(text(BOOKS))
    yield
    await engine.dispose()


app = FastAPI(lifespan=lifespan)
app.add_middleware(Probe, journal="probe")


async def get_session() -> AsyncIterator[AsyncSession]:
    async with Session() as session:
        yield session


SessionDep = Annotated[AsyncSession, Depends(get_session)]


async def find_cover(book_id: int) -> str:
    await asyncio.sleep(0.3)  # stands in for a call to another service
    return f"/covers/{book_id}.jpg"


@app.get("/books/{book_id}")
async def read_book(book_id: int, session: SessionDep) -> dict[str, str]:
    title = await session.scalar(TITLE, {"id": book_id})
    if title is None:
        raise HTTPException(404)
    return {"title": title, "cover": await find_cover(book_id)}
