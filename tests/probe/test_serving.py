"""The probe under real servers, without a database."""

import os
import signal
import socket
import subprocess
import sys

import pytest
from httpx import URL
from wsproto import ConnectionType, WSConnection, events


@pytest.fixture(scope="module")
def server(serve):
    with serve("plain_app") as server:
        yield server


@pytest.mark.parametrize(
    ("path", "step"),
    [
        ("/upstream", "other"),
        ("/block", "other"),  # the request's own work; it is the others that wait for the loop
        ("/sync", "other"),
        ("/dependency", "routing"),
    ],
)
def test_a_lone_request_is_charged_where_it_spent_its_time(server, path, step):
    assert server.largest_step(server.get(path)) == step


def test_a_stream_arrives_whole_and_its_pauses_are_its_own(server):
    call = server.get("/stream")
    assert call.response.text == "first second"
    assert server.largest_step(call) == "other"


def test_a_stall_shows_while_it_lasts_and_a_bystander_blames_the_loop(server):
    with server.meanwhile("/block", lambda gauges: gauges["loop_lag_ms"] > 50, seconds=1):
        bystander = server.get("/pid")
    assert server.largest_step(bystander) == "loop"


@pytest.mark.parametrize("path", ["/hold/anyio", "/hold/asyncio"])
def test_a_thread_at_work_is_not_waiting_for_the_loop(server, path):
    with server.meanwhile(path, lambda gauges: gauges["in_flight"]) as threaded:
        server.get("/block", seconds=0.4)
        server.get("/release")
    assert server.largest_step(threaded.result()) == "other"


def test_the_wait_for_a_thread_is_routing(server):
    server.get("/threads", count=1)
    with (
        server.meanwhile("/hold/anyio", lambda gauges: gauges["threads_in_use"] == 1),
        server.meanwhile("/sync", lambda gauges: gauges["threads_waiting"], seconds=0) as queued,
    ):
        server.journal()  # one more interval in the queue
        server.get("/release")
    server.get("/threads", count=40)
    assert server.largest_step(queued.result()) == "routing"


def test_an_unhandled_error_is_kept(server):
    call = server.get("/bug")
    assert call.response.status_code == 500
    assert server.journal().error(call.id) == ("ValueError", "ValueError: no such colour")


def test_a_failed_background_task_does_not_fail_its_request(server):
    call = server.get("/background")
    assert call.response.status_code == 200
    assert server.journal().error(call.id) is None


def test_a_websocket_passes_through(server):
    url = URL(server.url)
    client = WSConnection(ConnectionType.CLIENT)
    with socket.create_connection((url.host, url.port), timeout=30) as connection:

        def exchange(event):
            connection.sendall(client.send(event))
            client.receive_data(connection.recv(4096))
            return next(client.events())

        assert isinstance(exchange(events.Request(url.host, "/echo")), events.AcceptConnection)
        assert exchange(events.TextMessage("hello")).data == "hello"


def test_an_unfinished_request_is_clipped_and_outlives_a_killed_worker(serve):
    with serve("plain_app") as server:
        pid = server.get("/pid").response.json()
        call = server.get("/never", timeout=0.2)
        assert server.gauges()["in_flight"] == 1
        assert server.largest_step(call) == "other"
        os.kill(pid, signal.SIGKILL)
        assert "A worker died" in server.journal().caveat
        assert server.largest_step(call) == "other"


@pytest.mark.parametrize(
    "command",
    [
        "uvicorn {app} --fd {fd} --loop asyncio --workers 2",
        "uvicorn {app} --fd {fd} --loop uvloop",
        "gunicorn {app} -b fd://{fd} --preload -w 2 -k uvicorn_worker.UvicornWorker",
        "hypercorn {app} -b fd://{fd}",
        "daphne --fd {fd} {app}",
    ],
)
def test_each_server_keeps_a_journal(serve, command, tmp_path):
    with serve("plain_app", command, HOME=str(tmp_path)) as server:
        call = server.get("/dependency")
        journal = server.journal()
        assert server.largest_step(call) == "routing"
        assert journal.worker(call.id) in (0, 1)
        assert ("uvloop" in (journal.caveat or "")) == ("uvloop" in command or "-k" in command)


def test_importing_the_probe_loads_only_the_standard_library():
    script = (
        "import sys; before = set(sys.modules); import underload.probe; "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before}"
        " - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "underload\n"
