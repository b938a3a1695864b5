"""Errors from PostgreSQL, PgBouncer and the driver."""

import asyncio
import os
import re
import signal
from datetime import UTC, datetime

import asyncpg
import psycopg
import pytest

from underload.paths import LABS

from .incident import MAX_CONNECTIONS, counts, until
from .page import explained, provoked

NO_APP = {"replicas": 0}
SLEEPING = "wait_event = 'PgSleep'"


def start_pooler(incident, **options):
    options = {"pool_mode": "transaction", "max_prepared_statements": 0, **options}
    pooler = {f"pgbouncer.{name}": value for name, value in options.items()}
    incident.start({**NO_APP, "pgbouncer": True, **pooler})


def fill(incident, **where):
    """Connect until refused. Gives the sessions and the refusal."""
    sessions = []
    with pytest.raises(psycopg.OperationalError) as refusal:
        for _ in range(MAX_CONNECTIONS + 1):
            sessions.append(incident.session(**where))
    return sessions, refusal.value


def pool_of_the_shop(incident):
    fields = re.findall(r"^(\w+) +\| (.*)", incident.paste("pooler"), re.MULTILINE)
    first = fields.index(("database", "shop"))
    return dict(fields[first : first + 5])


def test_a_full_server_is_counted_by_a_superuser_and_then_from_outside(incident):
    incident.start(NO_APP)
    sessions, refusal = fill(incident)
    provoked("remaining connection slots", refusal)
    top = incident.paste("slots", user="postgres")[0]
    assert top == {
        "usename": "shop",
        "client_addr": "127.0.0.1",
        "count": str(len(sessions)),
        explained("role_limit"): "-1",
        "server_limit": str(MAX_CONNECTIONS),
    }

    reserved, refusal = fill(incident, user="postgres")
    provoked("too many clients", refusal)
    by_process = incident.paste("slots-by-process", edit=("5432", incident.site.ports["postgres"]))
    assert counts(by_process) == {f"pid={os.getpid()}": len(sessions) + len(reserved)}


def test_a_role_at_its_limit_is_counted_by_any_other_role(incident):
    incident.start(NO_APP)
    admin = incident.session(user="postgres")
    admin.execute("ALTER ROLE shop CONNECTION LIMIT 4")
    admin.execute(f"CREATE ROLE colleague LOGIN PASSWORD '{incident.site.password}'")
    _, refusal = fill(incident)
    provoked("for role", refusal)
    top = incident.paste("slots", user="colleague")[0]
    assert [top[key] for key in ("usename", "count", "role_limit")] == ["shop", "4", "4"]
    assert top["client_addr"] == ""


def test_a_statement_on_another_backend_does_not_exist(incident):
    start_pooler(incident, default_pool_size=2)

    async def ask_twice():
        connection = await asyncpg.connect(incident.stack.database_url)
        try:
            await connection.fetchval("SELECT 1")
            with incident.session(via="pgbouncer").transaction():  # takes that backend
                with pytest.raises(asyncpg.PostgresError) as failure:
                    await connection.fetchval("SELECT 1")
                return failure.value
        finally:
            await connection.close()

    provoked("does not exist", asyncio.run(ask_twice()))
    names = [row["name"] for row in incident.paste("prepared", via="pgbouncer")]
    assert names and all(name.startswith("__asyncpg_stmt_") for name in names)
    assert incident.paste("prepared") == []


def test_another_workers_statement_already_exists(incident):
    start_pooler(incident, default_pool_size=1)
    worker = """
import asyncpg
async def main():
    await (await asyncpg.connect(url)).fetchval("SELECT 1")
asyncio.run(main())
"""
    assert incident.script(worker) == ""
    provoked("already exists", incident.script(worker))
    assert incident.paste("prepared", via="pgbouncer") == [
        {"name": explained("__asyncpg_stmt_1__")}
    ]


def restart(incident, _):
    incident.stack.restart("postgres")


def crash(incident, backend):
    os.kill(backend, signal.SIGKILL)
    incident.logged("reinitializing", "postgres")
    incident.stack.postgres.wait_until_ready()


def terminate(incident, backend):
    incident.paste("terminate", edit=("12345", backend))


@pytest.mark.parametrize(
    ("cut", "earlier"),
    [
        (restart, set()),
        (crash, {"server_started"}),
        (terminate, {"server_started", "oldest_connection"}),
    ],
)
def test_the_start_times_say_what_closed_a_connection(incident, cut, earlier):
    incident.start(NO_APP)
    incident.session()  # the rest of the pool
    errors_began = datetime.now(UTC)

    async def query_and_be_cut():
        connection = await asyncpg.connect(incident.stack.database_url)
        query = asyncio.create_task(connection.execute("SELECT pg_sleep(60)"))
        (backend,) = await asyncio.to_thread(until, lambda: incident.backends(SLEEPING))
        await asyncio.to_thread(cut, incident, backend)
        with pytest.raises(asyncpg.PostgresError) as failure:
            await query
        return failure.value

    provoked("in the middle of operation", asyncio.run(query_and_be_cut()))
    (row,) = incident.paste("uptime")
    assert {name for name in row if datetime.fromisoformat(row[name]) < errors_began} == earlier


def test_a_full_pooler_with_no_queue_is_cured_by_a_higher_limit(incident):
    start_pooler(incident, max_client_conn=5)
    sessions, refusal = fill(incident, via="pgbouncer")
    provoked("max_client_conn", refusal)
    pool = pool_of_the_shop(incident)
    assert (pool["cl_active"], pool[explained("cl_waiting")]) == (str(len(sessions)), "0")

    incident.paste("more-clients")
    assert incident.session(via="pgbouncer").execute("SELECT 1").fetchone() == (1,)


@pytest.mark.parametrize(
    ("mode", "statement", "verdict"),
    [("session", "SELECT 1", "idle"), ("transaction", "BEGIN", "held")],
)
def test_a_full_pooler_with_a_queue_shows_who_has_the_backends(incident, mode, statement, verdict):
    start_pooler(incident, pool_mode=mode, default_pool_size=1, max_client_conn=2)
    incident.session(via="pgbouncer").execute(statement)

    async def queue():
        connection = await asyncpg.connect(incident.stack.database_url)
        query = asyncio.create_task(connection.execute("SELECT 1"))
        await asyncio.to_thread(until, lambda: pool_of_the_shop(incident)["cl_waiting"] == "1")
        provoked("max_client_conn", fill(incident, via="pgbouncer")[1])
        assert pool_of_the_shop(incident)[explained("pool_mode")] == mode
        incident.wait_for_backends(1, "now() - state_change > '0.1 s'")
        assert [row["verdict"] for row in incident.paste("pool")] == [verdict]

        impatience = "SET query_wait_timeout = '0.1'"
        assert "ERROR" not in incident.shell('psql "$CONSOLE" -X', incident.variables(), impatience)
        with pytest.raises(asyncpg.PostgresError) as failure:
            await asyncio.wait_for(query, 30)
        return failure.value

    failure = asyncio.run(queue())
    provoked("in the middle of operation", failure)
    provoked("query_wait_timeout", failure)


def test_the_log_names_each_refused_parameter(incident):
    start_pooler(incident)
    for name in ("statement_timeout", "extra_float_digits"):
        connect = f"asyncpg.connect(url, server_settings={{'{name}': '3'}})"
        provoked("startup parameter", incident.script(f"import asyncpg; asyncio.run({connect})"))
    incident.script("import psycopg; psycopg.connect(url, options='-c lock_timeout=3')")

    named = {line.rpartition(" parameter")[2] for line in counts(incident.paste("parameter"))}
    assert named - {": options", " in options: lock_timeout"} == {
        ": statement_timeout",
        ": extra_float_digits",
    }
    assert len(named) == 3


def test_a_shared_connection_has_no_earlier_error(incident):
    incident.start()
    assert incident.status("/share") == 500
    provoked("another operation", incident.logged("InterfaceError"))
    assert set(counts(incident.paste("first-error"))) == {"another operation is in progress"}


def test_a_pool_made_at_import_has_both_errors_and_a_second_loop(incident):
    incident.start_lab("pool.pool_at_import.broken")
    assert incident.status("/products/1") == 500
    log = incident.logged("InterfaceError")
    provoked("another operation", log)
    provoked("a different loop", log)
    assert counts(incident.paste("first-error"))[explained("a different loop")]

    hits = incident.paste("second-loop", cwd=LABS / "pool" / "pool_at_import")
    assert re.search(r"^\./broken\.py:\d+:pool = ", hits, re.MULTILINE)
    assert "fixed.py" not in hits
