"""A worker that is stuck, full or gone, as its probes and its supervisor see it."""

import re
import signal

import pytest

from . import page
from .incident import counts, until
from .page import explained, provoked


def probe(incident):
    """Each page's status, or curl's number for the failure."""
    output = incident.paste("probe")
    answers = re.findall(r"^(?:curl: \((\d+)\).*\n)?/\S+ (\d+)$", output, re.MULTILINE)
    return [{"7": "no connection", "28": "timeout"}.get(code, status) for code, status in answers]


def test_probes_of_a_worker_that_is_well_then_blocked_then_gone(incident):
    incident.start()
    assert probe(incident) == ["404", "200"]
    incident.freeze()
    assert counts(incident.paste("worker"))[explained("loop blocked")] == 10
    assert probe(incident) == ["timeout", "timeout"]
    incident.service("app").stop()
    assert probe(incident) == ["no connection", "no connection"]


def test_a_computing_loop_is_told_from_a_blocked_one(incident):
    incident.start()
    incident.freeze("compute")
    assert counts(incident.paste("worker"))[explained("loop computing")] == 10


def test_with_no_free_thread_only_the_probe_hangs(incident):
    incident.start_lab("routing.thread_pool.broken", {"payments": True, "payments.delay": 60})
    provider = incident.site.ports["payments"]
    for number in range(45):
        incident.send(f"/payments/o-{number}")
    calling = f"ss -tnH state established 'dport = :{provider}'"
    until(lambda: len(incident.shell(calling).splitlines()) == 40)

    assert probe(incident) == ["404", "timeout"]
    worker = counts(incident.paste("worker"))
    assert worker["loop free"] > 5
    assert worker[explained("thread blocked")] == worker[f"calls 127.0.0.1:{provider}"] == 40


@pytest.mark.parametrize("reading", ["idle", "waiting"])
def test_the_concurrency_limit_is_reached_by_idle_connections_or_by_requests(incident, reading):
    incident.start({"uvicorn.limit_concurrency": 6})
    # The knock that found the worker ready counts toward the limit until the worker closes it.
    port = incident.site.ports["app-1"]
    until(lambda: not incident.shell(f"ss -tnH state established state close-wait sport = :{port}"))
    for _ in range(5):
        if reading == "idle":
            incident.connect_and_say_nothing()
        else:
            incident.send("/wait")
    until(lambda: reading == "idle" or incident.log().count("began to wait") == 5)

    assert probe(incident) == ["503", "503"]
    provoked("concurrency limit", incident.log())
    assert counts(incident.paste("connections")) == {explained(reading): 5}


def test_a_used_connection_is_idle_after_its_answer_and_waiting_after_its_next_request(incident):
    incident.start_lab("routing.thread_pool.broken", {"payments": True, "payments.delay": 0.5})
    client = incident.send("/payments/o-1")
    client.getresponse().read()
    assert counts(incident.paste("connections")) == {"idle": 1}

    incident.service("payments").keeper.signal(signal.SIGSTOP)
    quiet = f"ss -tniH state established 'sport = :{incident.site.ports['app-1']}'"
    until(lambda: re.search(r"lastsnd:\d\d", incident.shell(quiet)))
    client.request("GET", "/payments/o-2")
    assert counts(incident.paste("connections")) == {"waiting": 1}


@pytest.mark.parametrize(("how", "state"), [("block", "S"), ("compute", "R")])
def test_gunicorn_kills_a_stuck_worker_which_logs_its_stack(incident, how, state):
    incident.start(
        {
            "server": "gunicorn",
            "gunicorn.workers": 2,
            "gunicorn.timeout": 3,
            "gunicorn.preload": True,
            "app.in_lifespan": page.BLOCKS["faulthandler"].content,
        }
    )
    master = incident.service("app").keeper
    master.signal(signal.SIGSTOP)  # so that it kills nobody in the middle of the check
    incident.freeze(how)
    seen = counts(incident.paste("all-workers", MASTER=incident.pid()))
    master.signal(signal.SIGCONT)

    def reading(line):
        _, letter, where = line.split()
        return letter, where in (explained("ep_poll"), explained("do_epoll_wait"))

    usual = sorted(reading(line) for line, count in seen.items() if count > 5)
    assert usual == [(state, False), ("S", True)]
    provoked("WORKER TIMEOUT", incident.logged(f" in {how}\n"))
