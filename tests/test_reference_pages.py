"""The reference pages' snippets and defaults, taken from the pages themselves."""

import asyncio
import inspect
import re
import subprocess
import time

import asyncpg
import psycopg_pool
import pytest
import sqlalchemy
from sqlalchemy.ext.asyncio import create_async_engine

from underload.observe import database
from underload.paths import LABS

REFERENCE = LABS.parent / "book" / "reference"


def section(page, heading):
    text = (REFERENCE / f"{page}.md").read_text()
    return text.split(f"\n## {heading}\n")[1].split("\n## ")[0]


def snippet(heading):
    (code,) = re.findall(r"^```\w+\n(.*?)^```", section("what-to-measure", heading), re.S | re.M)
    return code


def defined_by(heading):
    names = {}
    exec(snippet(heading), names)
    return names


def test_latency(tmp_path):
    lines = [f'"GET / HTTP/1.1" 200 {n / 10:.3f}\n' for n in reversed(range(1, 251))]
    (tmp_path / "access.log").write_text("".join(lines))
    printed = subprocess.check_output(["sh", "-c", snippet("Latency")], cwd=tmp_path, text=True)
    assert printed == "250 requests, p50 12.500 p99 24.800\n"


def test_loop_lag():
    async def stall():
        lags = asyncio.Queue()
        watching = asyncio.create_task(defined_by("Loop lag")["watch_loop_lag"](lags.put_nowait))
        await asyncio.sleep(0)
        time.sleep(0.2)
        lag = await lags.get()
        watching.cancel()
        return lag

    assert asyncio.run(stall()) >= 0.149


@pytest.mark.parametrize("library", ["sqlalchemy", "asyncpg"])
def test_pool_in_use_and_waiting(library, database_url):
    names = defined_by("Pool in use and waiting")

    async def crowd():
        if library == "asyncpg":
            pool = await asyncpg.create_pool(database_url, min_size=1, max_size=1)
            lend, close = lambda: pool.acquire(timeout=0.2), pool.close
        else:
            url = database_url.replace("postgresql:", "postgresql+asyncpg:")
            pool = create_async_engine(url, pool_size=1, max_overflow=0, pool_timeout=0.2)
            lend, close = pool.connect, pool.dispose
        waits, in_use = [], names[f"in_use_{library}"]
        watch = names["PoolWatch"](waits.append)

        async def request():
            async with watch.borrow(lend()):
                pass

        async with watch.borrow(lend()):
            others = asyncio.gather(request(), request(), return_exceptions=True)
            await asyncio.sleep(0)
            assert (in_use(pool), watch.waiting) == (1, 2)
            assert [type(error).__name__ for error in await others] == ["TimeoutError"] * 2
        assert (in_use(pool), watch.waiting, len(waits)) == (0, 0, 3)
        assert min(waits[1:]) >= 0.19
        await close()

    asyncio.run(crowd())


def test_server_connections_as_an_ordinary_role(database_url):
    with database.connect(database_url) as holder:
        holder.execute("BEGIN")
        rows = database.query(database_url, snippet("Server connections"))
    held = {"usename": "shop", "state": "idle in transaction", "connections": 1, "available": 97}
    assert held in rows


def defaults(*functions):
    return {
        name: parameter.default
        for function in functions
        for name, parameter in inspect.signature(function).parameters.items()
    }


def sqlalchemy_defaults(create):
    pool = create("postgresql+psycopg://").pool
    return {
        "pool_size": pool.size(),
        "max_overflow": pool._max_overflow,
        "pool_timeout": pool.timeout(),
        "pool_pre_ping": pool._pre_ping,
        "pool_recycle": pool._recycle,
        "pool_use_lifo": pool._pool.use_lifo,
    }


@pytest.mark.parametrize(
    ("library", "installed"),
    [
        ("SQLAlchemy", sqlalchemy_defaults(sqlalchemy.create_engine)),
        ("SQLAlchemy", sqlalchemy_defaults(create_async_engine)),
        (
            "asyncpg",
            defaults(asyncpg.connect, asyncpg.create_pool)
            | {"acquire(timeout)": defaults(asyncpg.Pool.acquire)["timeout"]},
        ),
        ("psycopg_pool", defaults(psycopg_pool.ConnectionPool)),
        ("psycopg_pool", defaults(psycopg_pool.AsyncConnectionPool)),
    ],
)
def test_the_stated_defaults_are_the_installed_ones(library, installed):
    stated = dict(
        re.findall(r"^\| `(.+?)` \| `(.+?)` \|", section("pool-parameters", library), re.M)
    )
    assert len(stated) >= 6
    assert stated == {name: repr(installed[name]) for name in stated}
