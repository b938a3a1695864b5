"""The probe, `load` and `diagnose` together, on an application that is not a lab."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from httpx import URL
from prometheus_client.parser import text_string_to_metric_families
from wsproto import ConnectionType, WSConnection, events

from underload.diagnose.verdict import diagnose
from underload.errors import UnderloadError
from underload.service import measure
from underload.service.measure import Sources
from underload.service.target import Target

APP = Path(__file__).with_name("clinic_app.py")


@pytest.fixture(scope="module")
def running(serve, database_url):
    with serve("clinic_app", DATABASE_URL=database_url) as server:
        yield server


@pytest.fixture
def server(running):
    yield running
    running.get("/tidy")
    while running.gauges()["in_flight"]:
        pass


def load(server, path, postgres=None, probe=True, duration=1, **pace):
    target = Target([server.url + path], duration, timeout=3, **pace)
    return measure.load(target, Sources(server.folder if probe else None, postgres))


@pytest.mark.parametrize(
    ("path", "pace", "cause"),
    [
        ("/doctors/{n}", {"rate": 50}, None),
        ("/sms", {"clients": 8}, "blocked-loop"),
        ("/login", {"clients": 8}, "cpu-bound"),
        ("/archive", {"clients": 3}, "heavy-payload"),
        ("/fax", {"clients": 100}, "thread-pool"),
        ("/wards/{n}/insurance", {"clients": 12}, "held-connection"),
        ("/x-ray", {"clients": 12}, "held-connection"),
        ("/rota", {"clients": 20}, "pool-too-small"),
        ("/old-rota", {"clients": 20}, "pool-too-small"),
        ("/statistics", {"clients": 8}, "slow-query"),
        ("/book", {"clients": 10}, "lock-contention"),
        ("/referral", {"clients": 10}, "nested-acquire"),
        ("/invoice", {"clients": 100}, "dependency-deadlock"),
        ("/cancel", {"rate": 20}, "connection-leak"),
    ],
)
def test_each_fault_gets_its_name(server, database_url, path, pace, cause):
    found = diagnose(load(server, path, database_url, **pace))
    assert (found.cause, found.verdict) == (cause, "fault" if cause else "healthy"), found


def test_without_the_probe_postgres_still_shows_a_held_connection(database_url):
    with psycopg.connect(database_url, autocommit=True) as connection:
        (others,) = connection.execute(
            "select count(*) - 1 from pg_stat_activity where datname = 'shop'"
        ).fetchone()
    holders = [psycopg.connect(database_url) for _ in range(others + 4)]
    try:
        for holder in holders:
            holder.execute("select 1")
        found = diagnose(measure.watch(Sources(postgres=database_url), 1))
    finally:
        for holder in holders:
            holder.close()
    assert found.cause == "held-connection"
    assert any("no probe" in line for line in found.unseen)


def test_an_ordinary_role_is_told_what_it_cannot_see(database_url):
    with psycopg.connect(database_url.replace("//shop:", "//postgres:")):
        record = measure.watch(Sources(postgres=database_url), 0.5)
    assert record.peak("server_hidden") == 1
    assert 0 < record.peak("server_slots_free") < 97
    assert any("pg_read_all_stats" in line for line in diagnose(record).unseen)


def test_watching_finds_the_route_and_the_line_under_other_traffic(server):
    with ThreadPoolExecutor(12) as clients:
        until = time.monotonic() + 1.6

        def client():
            while time.monotonic() < until:
                server.get("/wards/7/insurance", timeout=5, patient="hunter2")

        for _ in range(12):
            clients.submit(client)
        record = measure.watch(Sources(server.folder), 1.2)
    assert diagnose(record).cause == "held-connection"
    use = record.pool_use["GET /wards/{number}/insurance"]
    assert use.hold_ms >= 100 > 2 * use.sql_ms > 0
    line = APP.read_text().splitlines().index('    await session.execute(text("select 1"))') + 1
    assert record.oldest_checkout.taken_at == f"probe/clinic_app.py:{line} in insurance"
    assert not any("hunter2" in path.read_text() for path in server.folder.iterdir())


def test_a_websocket_that_holds_a_connection_is_named_and_is_no_leak(server):
    url, client = URL(server.url), WSConnection(ConnectionType.CLIENT)
    with socket.create_connection((url.host, url.port)) as stream:
        stream.sendall(client.send(events.Request(host=url.host, target="/monitor")))
        assert stream.recv(4096).startswith(b"HTTP/1.1 101")
        record = measure.watch(Sources(server.folder), 0.5)
    assert record.oldest_checkout.route == "/monitor"
    assert record.oldest_checkout.taken_at.endswith("in monitor")
    assert (record.peak("pool_in_use"), record.peak("pool_orphaned")) == (1, 0)


def test_the_servers_error_is_named_and_its_text_is_not_kept(server, database_url):
    record = load(server, "/crash?token=hunter2", database_url, duration=0.2, rate=10)
    assert record.errors == {"RuntimeError": 2}
    assert diagnose(record).verdict == "cannot tell"
    for secret in ("hunter2", URL(database_url).password):
        assert secret not in record.model_dump_json()


def test_prometheus_gets_the_figures_and_the_probe_adds_no_route(server):
    server.get("/doctors/1")
    server.journal()
    samples = {
        (sample.name, sample.labels.get("route")): sample.value
        for family in text_string_to_metric_families(server.get("/own-metrics").response.text)
        for sample in family.samples
    }
    route = "GET /doctors/{number}"
    assert samples["underload_pool_acquires_total", route] >= 1
    held = samples["underload_pool_hold_seconds_total", route]
    assert held > samples["underload_pool_sql_seconds_total", route] > 0
    assert samples["underload_loop_lag_seconds_count", None] > 0
    assert server.get("/metrics").response.status_code == 404


def test_two_uvloop_workers_with_a_small_journal_lose_nothing(serve, database_url):
    command = "gunicorn {app} -k uvicorn_worker.UvicornWorker -w 2 -b fd://{fd}"
    with serve("clinic_app", command, DATABASE_URL=database_url, KEEP_MB="0.04") as server:
        while len(list(server.folder.glob("*.jsonl"))) < 2:
            server.journal()
        record = load(server, "/doctors/{n}", duration=1.5, rate=100, keepalive=False)
        sizes = [path.stat().st_size for path in server.folder.iterdir()]
        assert list(server.folder.glob("*.earlier"))
        assert len(sizes) <= 4
        assert max(sizes) <= 20_000
        assert (record.ok, record.not_followed, record.by_worker.total()) == (150, 0, 150)
        assert diagnose(load(server, "/sms", clients=8, keepalive=False)).cause == "blocked-loop"


def test_a_folder_that_no_worker_writes_to_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("underload.observe.follow.FIRST_LINE_WITHIN_S", 0.1)
    with pytest.raises(UnderloadError, match="No worker is writing"):
        measure.watch(Sources(tmp_path), 1)


@pytest.mark.parametrize(
    ("flag", "change", "message"),
    [
        ("postgres", lambda url: url.replace("@", "hunter2@"), "password authentication failed"),
        ("postgres", lambda url: "hunter2", "must look like"),
        ("pgbouncer", lambda url: url, "its console"),
    ],
)
def test_a_bad_database_url_is_not_repeated(database_url, flag, change, message):
    with pytest.raises(UnderloadError, match=message) as error:
        measure.watch(Sources(**{flag: change(database_url)}), 1)
    assert "hunter2" not in str(error.value)
