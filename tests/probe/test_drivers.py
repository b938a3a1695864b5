"""The probe's hooks against real drivers, pools and PostgreSQL."""

import psycopg
import pytest

POOLED = ["asyncpg", "databases", "sqlalchemy-sync", "sqlalchemy-asyncpg", "sqlalchemy-psycopg"]
AT_THE_GATE = "select pg_advisory_xact_lock(1)"


@pytest.fixture(scope="module")
def server(serve, database_url):
    with serve("database_app", DATABASE_URL=database_url) as server:
        for way in POOLED:
            assert server.get(f"/{way}", sql="select 1").response.status_code == 200
        yield server


@pytest.fixture
def open_gate(database_url):
    """Queries wait AT_THE_GATE until this is called."""
    with psycopg.connect(database_url) as connection:
        connection.execute(AT_THE_GATE)
        yield connection.rollback


def holding(gauges):
    return gauges["pool_in_use"] == 1


def test_every_hook_finds_its_target(server):
    assert server.get("/unhooked").response.json() == []


def test_a_query_without_a_pool_is_database(server):
    assert server.largest_step(server.get("/bare", sql="select pg_sleep(0.2)")) == "database"


@pytest.mark.parametrize("way", POOLED)
def test_a_query_is_database_and_the_wait_behind_it_is_pool(server, way, open_gate):
    with (
        server.meanwhile(f"/{way}", holding, sql=AT_THE_GATE) as holder,
        server.meanwhile(f"/{way}", lambda g: g["pool_waiting"] == 1, sql="select 1") as waiter,
    ):
        server.journal()  # one more interval in the queue
        open_gate()
    assert server.largest_step(holder.result()) == "database"
    assert server.largest_step(waiter.result()) == "pool"
    gauges = server.gauges()
    assert gauges["pool_in_use"] == gauges["pool_waiting"] == gauges["oldest_checkout_s"] == 0


@pytest.mark.parametrize(
    ("way", "status", "text"),
    [
        ("handled", 503, "TimeoutError"),
        ("sqlalchemy-asyncpg", 500, "sqlalchemy.exc.TimeoutError: QueuePool limit of size 1"),
    ],
)
def test_a_pool_timeout_is_named(server, way, status, text, open_gate):
    with server.meanwhile(f"/{way}", holding, sql=AT_THE_GATE):
        call = server.get(f"/{way}", sql="select 1")
        open_gate()
    cause, found = server.journal().error(call.id)
    assert (call.response.status_code, cause) == (status, "pool_timeout")
    assert found.startswith(text)


@pytest.mark.parametrize("way", [*POOLED, "bare", "handled"])
def test_an_error_is_named_by_the_drivers_own_class(server, way):
    call = server.get(f"/{way}", sql="select * from nowhere")
    cause, text = server.journal().error(call.id)
    if way in ("sqlalchemy-sync", "sqlalchemy-psycopg"):
        assert (cause, text.split(":")[0]) == ("UndefinedTable", "psycopg.errors.UndefinedTable")
    else:
        assert cause == "UndefinedTableError"
    assert text.endswith(f'{cause}: relation "nowhere" does not exist')


@pytest.mark.parametrize("driver", ["asyncpg", "psycopg"])
def test_parameters_never_reach_the_journal(server, driver):
    call = server.get(f"/secret/{driver}")
    assert "invalid input" in server.journal().error(call.id)[1]
    assert not any("hunter2" in path.read_text() for path in server.folder.iterdir())


def test_cancellation_reaches_the_query_and_frees_the_connection(server):
    assert server.get("/impatient").response.json() == "cancelled"
    assert server.get("/asyncpg", sql="select 1").response.status_code == 200
    assert server.gauges()["pool_in_use"] == 0


def test_a_leaked_connection_ages_and_can_still_be_collected(server):
    server.get("/leak")
    first, second = server.gauges(), server.gauges()
    assert 0 < first["oldest_checkout_s"] < second["oldest_checkout_s"]
    assert server.get("/collect").response.json() == 0
    assert server.gauges()["pool_in_use"] == 0
