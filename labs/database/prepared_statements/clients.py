"""Small clients that talk to PgBouncer directly. Run as a program, it prints what they saw.

asyncpg numbers its statements with a counter of the process. Each client is therefore a newly
forked process, whose counter starts from 1 as a new worker's does.
"""

import asyncio
import json
import sys
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any
from uuid import uuid4

import asyncpg
import psycopg
import sqlalchemy.dialects.postgresql.asyncpg  # noqa: F401  (imported once, not in every fork)
from sqlalchemy import make_url, text
from sqlalchemy.ext.asyncio import create_async_engine

URL = sys.argv[1]
CONNECTIONS, QUERIES_EACH = 5, 10
PRICE = "SELECT price_cents FROM products WHERE id = $1"
STOCK = "SELECT stock FROM products WHERE id = $1"

Query = Callable[[int], Awaitable[Any]]

UNIQUE_NAMES: dict[str, Any] = {"prepared_statement_name_func": lambda: f"s{uuid4().hex}"}
MATRIX: dict[tuple[str, str], dict[str, Any]] = {
    ("asyncpg", "defaults"): {},
    ("asyncpg", "statement_cache_size=0"): {"statement_cache_size": 0},
    ("SQLAlchemy", "defaults"): {},
    ("SQLAlchemy", "prepared_statement_cache_size=0"): {"prepared_statement_cache_size": 0},
    ("SQLAlchemy", "statement_cache_size=0"): {"statement_cache_size": 0},
    ("SQLAlchemy", "unique names"): UNIQUE_NAMES,
    ("SQLAlchemy", "unique names, its own cache off"): UNIQUE_NAMES
    | {"prepared_statement_cache_size": 0},
}


async def count_outcomes(query: Query) -> Counter[str]:
    outcomes: Counter[str] = Counter()

    async def ask_repeatedly() -> None:
        for product in range(1, QUERIES_EACH + 1):
            try:
                outcomes["ok" if await query(product) == 500 + 25 * product else "failed"] += 1
            except Exception:  # the drivers fail in several ways here, and each counts
                outcomes["failed"] += 1

    await asyncio.gather(*(ask_repeatedly() for _ in range(CONNECTIONS)))
    return outcomes


async def through_asyncpg(options: dict[str, Any]) -> Counter[str]:
    size = {"min_size": CONNECTIONS, "max_size": CONNECTIONS}
    async with asyncpg.create_pool(URL, **size, **options) as pool:
        return await count_outcomes(lambda product: pool.fetchval(PRICE, product))


async def through_sqlalchemy(options: dict[str, Any]) -> Counter[str]:
    url = make_url(URL).set(drivername="postgresql+asyncpg")
    engine = create_async_engine(url, connect_args=options)

    async def price(product: int) -> Any:
        async with engine.connect() as connection:
            return await connection.scalar(text(PRICE.replace("$1", ":id")), {"id": product})

    try:
        return await count_outcomes(price)
    finally:
        await engine.dispose()


def worker(row: tuple[str, str]) -> Counter[str]:
    client = through_asyncpg if row[0] == "asyncpg" else through_sqlalchemy
    return asyncio.run(client(MATRIX[row]))


def forks(count: int) -> ProcessPoolExecutor:
    """New processes, after PgBouncer has replaced its backends with ones that know nothing."""
    with psycopg.connect(URL, dbname="pgbouncer", autocommit=True) as console:
        console.execute("RECONNECT", prepare=False)
    return ProcessPoolExecutor(count, mp_context=get_context("fork"))


def matrix() -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for row in MATRIX:
        with forks(2) as workers:
            seen: Counter[str] = sum(workers.map(worker, [row, row]), Counter())
        rows.append(
            {"library": row[0], "setting": row[1], "ok": seen["ok"], "failed": seen["failed"]}
        )
    return rows


def ask_for_stock() -> Any:
    async def ask() -> Any:
        connection = await asyncpg.connect(URL)
        return await connection.fetchval(STOCK, 1)

    return asyncio.run(ask())


def ask_for_price_twice() -> dict[str, Any]:
    async def ask(other_worker: ProcessPoolExecutor) -> dict[str, Any]:
        ours, bystander = await asyncpg.connect(URL), await asyncpg.connect(URL)
        first = await ours.fetchval(PRICE, 1)
        await bystander.execute("BEGIN")  # takes the backend that knows our statement
        stock = other_worker.submit(ask_for_stock).result()  # same name, on a second backend
        return {"price": first, "stock": stock, "price again": await ours.fetchval(PRICE, 1)}

    with forks(1) as other_worker:
        other_worker.submit(int).result()  # it forks now, before our counter has moved
        return asyncio.run(ask(other_worker))


if __name__ == "__main__":
    with forks(1) as first_worker:
        mix_up = first_worker.submit(ask_for_price_twice).result()
    print(json.dumps({"mix-up": [mix_up], "matrix": matrix()}))
