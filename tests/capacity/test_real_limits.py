"""A budget's prediction against real pools, PgBouncer and PostgreSQL, either side of each limit.

One dict is both judged and deployed. Each pool is filled until the pool itself says that it is
full, one connection at a time, so that nothing depends on timing.
"""

import asyncio
import secrets
import shutil
import tempfile
from contextlib import AsyncExitStack, ExitStack, suppress
from pathlib import Path

import asyncpg
import pytest
import sqlalchemy

from underload.capacity.assess import assess
from underload.stack.keeper import Keeper
from underload.stack.pgbouncer import PgBouncer
from underload.stack.postgres import Postgres
from underload.stack.site import Site, reserve_ports

POSTGRES = {"max_connections": 40, "headroom": 1}  # 36 available; the test's monitor is the 1
PATIENCE_S = 30


class Deployment:
    def __init__(self, site, monitor):
        self.site, self.monitor = site, monitor
        self.pgbouncer = PgBouncer("pgbouncer", site, Keeper())

    def backends(self):
        query = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'"
        return self.monitor.execute(query).fetchone()[0] - 1

    def run(self, values, saturated):
        """Fill every pool. Returns the server's count of connections, and any refusal."""
        asyncio.run(until(lambda: self.backends() == 0))
        self.pgbouncer.clear_log()
        with ExitStack() as stack:
            if pooler := values.get("pgbouncer"):
                options = {**pooler, "reserve_pool_timeout": 0.05}
                self.pgbouncer.launch({f"pgbouncer.{key}": options[key] for key in options})
                stack.callback(self.pgbouncer.stop)
                self.pgbouncer.wait_until_ready()
            return asyncio.run(self._fill(values["service"], saturated))

    async def _fill(self, services, saturated):
        async with AsyncExitStack() as stack:
            try:
                for service in services:
                    await self._start(stack, service, saturated)
            except (asyncpg.PostgresError, sqlalchemy.exc.OperationalError) as refusal:
                return self.backends(), str(refusal)
            return self.backends(), self._refusal_in_log()

    async def _start(self, stack, service, saturated):
        is_pooled = service.get("via") == "pgbouncer"
        url = self.site.database_url("pgbouncer" if is_pooled else "postgres")
        replicas = service.get("replicas", 1) + service.get("surge", 0)
        clients = []
        for pool in service["pools"] * replicas * service.get("workers", 1):
            sizes = {key: value for key, value in pool.items() if key != "driver"}
            if pool["driver"] == "sqlalchemy":
                fill_sqlalchemy(stack, url, sizes)
            else:
                clients += await fill_asyncpg(stack, url, sizes)
        if is_pooled:
            release = asyncio.Event()
            holding = asyncio.gather(*(hold_a_server(client, release) for client in clients))
            stack.push_async_callback(asyncio.wait_for, holding, PATIENCE_S)
            stack.callback(release.set)
            await until(lambda: self.backends() >= saturated or self._refusal_in_log())

    def _refusal_in_log(self):
        return next((line for line in self.pgbouncer.log().splitlines() if "FATAL" in line), None)


def fill_sqlalchemy(stack, url, sizes):
    url = sqlalchemy.make_url(url).set(drivername="postgresql+psycopg")
    engine = sqlalchemy.create_engine(url, pool_timeout=0, **sizes)
    stack.callback(engine.dispose)
    with suppress(sqlalchemy.exc.TimeoutError):
        while True:
            stack.enter_context(engine.connect())


async def fill_asyncpg(stack, url, sizes):
    pool = await stack.enter_async_context(asyncpg.create_pool(url, **sizes))
    return [await stack.enter_async_context(pool.acquire()) for _ in range(pool.get_max_size())]


async def hold_a_server(client, release):
    async with client.transaction():
        await release.wait()


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.fixture(scope="module")
def deployment():
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="underload-test-"))
        stack.callback(shutil.rmtree, folder)
        folder.chmod(0o711)
        site = Site(folder, stack.enter_context(reserve_ports()), secrets.token_hex(8), code=())
        postgres = Postgres("postgres", site, Keeper())
        stack.callback(postgres.stop)
        postgres.launch({"postgres.max_connections": POSTGRES["max_connections"]})
        postgres.wait_until_ready()
        postgres.seed([])
        postgres.reset([])
        yield Deployment(site, stack.enter_context(postgres.connect_as_admin()))


def jobs(size):
    return {
        "name": "jobs",
        "pools": [{"driver": "sqlalchemy", "pool_size": size, "max_overflow": 0}],
    }


def pooled(workers):
    pool = {"driver": "asyncpg", "min_size": 0}  # max_size is left to its default
    return {"name": "api", "workers": workers, "via": "pgbouncer", "pools": [pool]}


def behind(*services, **pooler):
    return {"pgbouncer": {"pool_mode": "transaction", **pooler}, "service": list(services)}


def direct(over):
    pools = [{"driver": "sqlalchemy"}, {"driver": "asyncpg", "min_size": 0, "max_size": 2}]
    return {"service": [{"name": "api", "surge": 1, "pools": pools}, jobs(2 + over)]}


def pgbouncer_clients(over):
    return behind(pooled(4), max_client_conn=40 - over)


def pgbouncer_default_clients(over):
    one_more = {"via": "pgbouncer", "pools": [{"driver": "asyncpg", "min_size": 0, "max_size": 1}]}
    return behind(pooled(10), *[one_more] * over)


def pgbouncer_servers(over):
    return behind(pooled(4), default_pool_size=36 + over)


def reserve_pool_and_a_bypass(over):
    return behind(pooled(4), jobs(11 + over), reserve_pool_size=5)


def database_cap_and_a_bypass(over):
    return behind(pooled(4), jobs(6 + over), default_pool_size=35, max_db_connections=30)


@pytest.mark.parametrize("over", [0, 1], ids=["at the limit", "one over"])
@pytest.mark.parametrize(
    "case",
    [
        direct,
        pgbouncer_clients,
        pgbouncer_default_clients,
        pgbouncer_servers,
        reserve_pool_and_a_bypass,
        database_cap_and_a_bypass,
    ],
)
def test_the_prediction_comes_true(deployment, case, over):
    values = {"postgres": POSTGRES, **case(over)}
    predicted = assess(values)
    assert predicted.fits == (not over)

    connections, refusal = deployment.run(values, saturated=predicted.peak.from_pooler)

    if over:
        errors = predicted.summary()["first_limit"]["errors"]
        assert refusal and any(error in refusal for error in errors), refusal
    else:
        assert (connections, refusal) == (predicted.peak.server, None)
