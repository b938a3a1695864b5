"""The table of defaults, against the installed libraries."""

import asyncio
import inspect

import asyncpg
import databases
import psycopg_pool
import pytest
import sqlalchemy
from sqlalchemy.ext.asyncio import create_async_engine

from underload.capacity.drivers import DRIVERS


def defaults(function):
    return {name: each.default for name, each in inspect.signature(function).parameters.items()}


@pytest.mark.parametrize("create", [sqlalchemy.create_engine, create_async_engine])
def test_sqlalchemy(create):
    pool, ours = create("postgresql+psycopg://").pool, DRIVERS["sqlalchemy"]
    assert ours.sizes == {"pool_size": pool.size(), "max_overflow": pool._max_overflow}
    assert ours.wait_seconds == pool.timeout()
    assert ours.timeout_error in inspect.getsource(sqlalchemy.QueuePool)


def test_asyncpg():
    theirs, ours = defaults(asyncpg.create_pool), DRIVERS["asyncpg"]
    assert ours.sizes == {key: theirs[key] for key in ("min_size", "max_size")}
    assert ours.wait_seconds == defaults(asyncpg.Pool.acquire)["timeout"]


def test_databases(database_url):
    async def sizes():
        async with databases.Database(database_url) as database:
            pool = database._backend._pool
            return {"min_size": pool.get_size(), "max_size": pool.get_max_size()}

    assert DRIVERS["databases"].sizes == asyncio.run(sizes())


def test_psycopg_pool():
    pool_class = psycopg_pool.ConnectionPool
    theirs, ours = defaults(pool_class), DRIVERS["psycopg_pool"]
    assert ours.sizes == {key: theirs[key] for key in ("min_size", "max_size")}
    assert pool_class(min_size=7, open=False).max_size == 7
    assert ours.wait_seconds == theirs["timeout"]
    assert ours.timeout_error in inspect.getsource(pool_class)
