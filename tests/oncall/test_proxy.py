"""Each way to a 499, 502 or 504, and the words that nginx leaves for it."""

import os
import re
import time

from .incident import counts, until
from .page import explained, provoked

NGINX = {"nginx": True}
HUNG_UP = {"prematurely closed", "reset by peer", "Broken pipe"}


def proxy_check(incident):
    return {explained(words) for words in counts(incident.paste("proxy"))}


def files(incident):
    """Descriptors in use and allowed, from the worker check of a worker that is still up."""
    output = incident.paste("worker")
    assert re.search(r"^up \d\d:\d\d$", output, re.MULTILINE)
    return map(int, re.search(r"^files (\d+) of (\d+)$", output, re.MULTILINE).groups())


def test_a_hang_is_a_silent_499_or_a_504_by_who_gives_up_first(incident):
    incident.start({**NGINX, "nginx.proxy_read_timeout": "1s"})
    client = incident.send("/wait")
    incident.logged("began to wait")
    client.close()
    incident.logged('" 499 ', "nginx")
    assert proxy_check(incident) == set()

    assert incident.status("/wait") == 504
    provoked("while reading response", incident.log("nginx"))
    assert proxy_check(incident) == {"timed out) while reading"}


def test_a_full_tcp_backlog_times_out_while_connecting(incident):
    incident.start({**NGINX, "uvicorn.backlog": 4, "nginx.proxy_connect_timeout": "200ms"})
    incident.freeze()
    clients = [incident.send("/health") for _ in range(10)]
    assert incident.answer(clients[-1]) == 504
    provoked("out … while connecting", incident.log("nginx"))
    assert proxy_check(incident) == {"timed out) while connecting"}


def test_a_full_unix_backlog_is_unavailable(incident):
    incident.start({**NGINX, "uvicorn.backlog": 4, "socket": "unix"})
    incident.freeze()
    clients = [incident.send("/health") for _ in range(10)]
    assert incident.answer(clients[-1]) == 502
    provoked("temporarily unavailable", incident.log("nginx"))
    assert proxy_check(incident) == {"temporarily unavailable"}


def test_a_worker_that_dies_hangs_up_and_then_refuses(incident):
    incident.start(NGINX)
    pid, client = incident.pid(), incident.send("/wait")
    incident.logged("began to wait")
    incident.service("app").stop()
    assert incident.answer(client) == 502
    provoked("prematurely closed", incident.log("nginx"))
    assert proxy_check(incident) == {"prematurely closed"}
    output = incident.paste("worker", PID=pid)
    assert "No such file" in output and not counts(output)

    assert incident.status("/health") == 502
    provoked("Connection refused", incident.log("nginx"))
    assert proxy_check(incident) == {"prematurely closed", "refused"}


def test_a_worker_out_of_descriptors_hangs_up_with_its_files_at_the_limit(incident):
    incident.start({**NGINX, "nofile": 64, "uvicorn.loop": "uvloop"})
    for _ in range(64):
        incident.connect_and_say_nothing()
    assert incident.status("/health") == 502
    (words,) = proxy_check(incident)
    assert words in HUNG_UP
    assert list(files(incident)) == [64, 64]


def test_the_keep_alive_race_hangs_up_with_the_worker_alive_and_files_to_spare(incident):
    first, second = incident.folder / "first", incident.folder / "second"
    os.mkfifo(first)
    os.mkfifo(second)
    racing = {"nginx.upstream.keepalive": 8, "uvicorn.timeout_keep_alive": 1}
    incident.start({**NGINX, **racing, "app.pipes": str(incident.folder)})
    assert incident.status("/charge", {}) == 200
    idle_timeout_is_due = time.monotonic() + 1.1

    def when_stalled_on(pipe):
        def try_to_open():
            try:
                return os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
            except OSError:  # nobody is reading yet
                return None

        return os.fdopen(until(try_to_open), "w")

    incident.send("/stall-twice", to="app-1")
    with when_stalled_on(first):
        until(lambda: time.monotonic() > idle_timeout_is_due)
    with when_stalled_on(second):
        client = incident.send("/charge", {})
        sockets = f"ss -tnH state established 'sport = :{incident.site.ports['app-1']}'"
        until(lambda: re.search(r"^[1-9]", incident.shell(sockets), re.MULTILINE))  # unread bytes

    assert incident.answer(client) == 502
    provoked("reset by peer", incident.log("nginx"))
    assert proxy_check(incident) == {"reset by peer"}
    used, allowed = files(incident)
    assert used < allowed / 2


def test_no_live_upstreams_comes_from_slow_servers_or_from_dead_ones(incident):
    settings = {**NGINX, "replicas": 2, "nginx.proxy_read_timeout": "300ms"}
    incident.start(settings)
    assert [incident.status(path) for path in ("/wait", "/health")] == [504, 502]
    provoked("no live upstreams", incident.log("nginx"))
    assert proxy_check(incident) == {"no live upstreams", "timed out) while reading"}

    incident.stack.restart("nginx", {**settings, "nginx.server.max_fails": 0})
    assert [incident.status(path) for path in ("/wait", "/health")] == [504, 200]

    for app in incident.stack.running["app"]:
        app.stop()
    incident.service("nginx").clear_log()
    incident.stack.restart("nginx")
    assert [incident.status("/health") for _ in range(2)] == [502, 502]
    assert proxy_check(incident) == {"no live upstreams", "refused"}
