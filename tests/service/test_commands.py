"""`underload load`, `compare` and `diagnose`, against a small server of the test's own."""

import base64
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from underload.record.service import ServiceRecord
from underload.service.target import Target

FORMATS = Path(__file__).parents[1] / "formats"
SERVICE_1, LAB_1 = FORMATS / "service-1.json", FORMATS / "record-1.json"
BRIEFLY = ("--rate", "20", "--duration", "0.2")


@pytest.fixture
def server():
    """Answers with the status in the path, and repeats all that it was sent."""
    received = []

    class Echo(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            received.append((self.command, self.path, self.headers, body))
            if self.path == "/slow":
                return time.sleep(0.3)
            answer = f"{self.path} {self.headers} {body}".encode()
            self.send_response(int(self.path[1:4]))
            self.send_header("location", "/200")
            self.send_header("content-length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        do_POST = do_PUT = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,)).start()
        httpd.url, httpd.received = f"http://127.0.0.1:{httpd.server_port}", received
        yield httpd
        httpd.shutdown()


@pytest.fixture
def no_network(monkeypatch):
    """Nothing can leave the process, and the test sees any attempt."""
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise AssertionError("the network was used")

    for name in ("getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, refuse)
    for name in ("connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, name, refuse)
    monkeypatch.setattr("underload.service.measure._measure", refuse)
    return attempts


def test_the_request_is_sent_as_given(underload, server):
    url = server.url + '/200/{n}?filter={"a":1}'
    options = ("-X", "put", "-H", "Authorization: a: b", "--body", '{"id": {n}}', "--json")
    status, printed = underload("load", url, *BRIEFLY, *options)
    summary = json.loads(printed)
    assert (status, summary["sent"], summary["ok"], summary["errors"]) == (0, 4, 4, {})
    assert summary["p99_ms"] >= summary["p50_ms"] > 0
    method, path, headers, body = min(server.received, key=lambda each: each[1])
    assert (method, path, body) == ("PUT", "/200/1?filter=%7B%22a%22:1%7D", b'{"id": 1}')
    assert (headers["authorization"], headers["content-type"]) == ("a: b", "application/json")


def test_redirects_are_not_followed_and_aborts_are_counted(underload, server):
    urls = (f"{server.url}/302", f"{server.url}/slow")
    _, printed = underload("load", *urls, *BRIEFLY, "--abort-after", "0.2", "--json")
    assert json.loads(printed)["errors"] == {"http_302": 4, "aborted": 4}
    assert {path for _, path, *_ in server.received} == {"/302", "/slow"}


def test_credentials_reach_the_server_and_no_record_or_report(underload, server, tmp_path):
    url = server.url.replace("//", "//secret1:secret2@") + "/500?key=secret3&secret4==#secret5"
    file = tmp_path / "run.json"
    options = ("-H", "X-Key: secret6", "--body", "secret7", "--record", file)
    outputs = [underload("load", url, *BRIEFLY, *options)]
    for flags in ((), ("--json",)):
        outputs += [underload("diagnose", file, *flags), underload("compare", file, file, *flags)]
    assert {status for status, _ in outputs} == {0}
    basic = base64.b64encode(b"secret1:secret2").decode()
    assert server.received[0][2]["authorization"] == f"Basic {basic}"
    everything = file.read_text() + "".join(printed for _, printed in outputs)
    assert "POST /500?key=…" in everything
    assert "secret" not in everything
    assert basic not in everything


@pytest.mark.parametrize(
    "url",
    [
        "http://service.invalid/",
        "http://localhost.invalid/",
        "http://127.0.0.1.invalid/",
        "http://127.0.0.1:80@service.invalid/",
        "https://192.0.2.1/",
        "http://[2001:db8::1]/",
    ],
)
def test_another_host_needs_the_flag_and_nothing_is_sent(underload, no_network, url):
    status, printed = underload("load", "http://127.0.0.1/", url, *BRIEFLY)
    assert (status, no_network) == (2, [])
    assert "--allow-remote" in printed
    assert Target([url], 1, 1, clients=1, allow_remote=True).flows()


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:80", "127.8.0.1", "[::1]:8000"])
def test_loopback_needs_no_flag(no_network, host):
    assert Target([f"http://{host}/"], 1, 1, clients=1).flows()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["127.0.0.1:8000/secret"], "must look like"),
        (["http://127.0.0.{n}/"], "{n} only after"),
        (["http://localhost:secret/"], "must look like"),
        (["http://localhost/", "-H", "secret"], "Header 1"),
        (["http://localhost/", "-H", "A: secret\r\nB: c"], "on one line"),
        (["http://a:secret@localhost/", "-H", "Authorization: b"], "not both"),
        (["http://localhost/", "-X", "GET /"], "one word"),
        (["http://localhost/", "--body", "@secret"], "body's file"),
        (["http://localhost/", "--rate", "0"], "above 0"),
        (["http://localhost/", "--duration", "nan"], "duration must be"),
        (["http://localhost/", "--duration", "301"], "duration must be from 0.01 to 300"),
        (["http://localhost/", "--rate", "20001"], "rate must be from 0 to 20,000"),
        (["http://localhost/", "--abort-after", "9"], "shorter than"),
        (["http://localhost/", "--record", "missing/run.json"], "not a writable folder"),
    ],
)
def test_bad_input_is_named_and_not_repeated(underload, no_network, arguments, message):
    status, printed = underload("load", *BRIEFLY, *arguments)
    assert (status, no_network) == (2, [])
    assert message in printed
    assert "secret" not in printed


def test_too_many_clients_are_refused(underload, no_network):
    answer = underload("load", "http://localhost/", "--clients=5001", "--duration=1")
    assert answer == (2, "underload: clients must be from 0 to 5,000, not 5,001.\n")


def test_only_what_a_log_gains_is_read(underload, tmp_path, monkeypatch):
    log = tmp_path / "error.log"
    log.write_text("[CRITICAL] WORKER TIMEOUT (pid:7)\n")

    def meanwhile(_):
        with log.open("a") as file:
            file.write("OSError: [Errno 24] Too many open files: 'secret'\n")

    monkeypatch.setattr(time, "sleep", meanwhile)
    _, printed = underload("diagnose", "--log", log, "--json")
    found = json.loads(printed)
    assert (found["step"], found["cause"], found["also"]) == ("connection", "descriptor-limit", [])
    assert "secret" not in printed


def test_a_format_1_record_opens_whole(tmp_path):
    ServiceRecord.read(SERVICE_1).save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(SERVICE_1.read_text())


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([SERVICE_1], ("fault", "pool", "held-connection")),
        ([LAB_1], ("fault", "loop", "blocked-loop")),
        ([LAB_1, "--variant", "fixed"], ("healthy", None, None)),
    ],
)
def test_a_saved_record_is_diagnosed(underload, arguments, expected):
    status, printed = underload("diagnose", *arguments, "--json")
    found = json.loads(printed)
    assert (status, found["verdict"], found["step"], found["cause"]) == (0, *expected)
    assert found["evidence"]
    assert max(map(len, underload("diagnose", *arguments)[1].splitlines())) <= 80


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["diagnose"], "Give a record"),
        (["diagnose", SERVICE_1, "--probe", "."], "not both"),
        (["diagnose", LAB_1, "--variant", "fixd"], "Did you mean 'fixed'"),
        (["diagnose", "--probe", "missing"], "Cannot read the probe's journal"),
        (["diagnose", __file__], "not a run record"),
        (["compare", SERVICE_1, LAB_1], "not a record from `underload load`"),
    ],
)
def test_a_wrong_source_is_named(underload, arguments, message):
    status, printed = underload(*arguments)
    assert status == 2
    assert message in printed


def test_a_comparison_shows_the_change_warns_of_another_load_and_keeps_text_as_text(
    underload, tmp_path
):
    after = ServiceRecord.read(SERVICE_1)
    after.requests = [each._replace(ms=each.ms / 4) for each in after.requests]
    after.requests[0] = after.requests[0]._replace(cause="`|<b>\n@team")
    after.load.timeout += 1
    after.save(tmp_path / "after.json")
    _, printed = underload("compare", SERVICE_1, tmp_path / "after.json")
    rows = {line.split("|")[1].strip(): line for line in printed.splitlines() if "|" in line}
    assert rows["p50"].endswith("| −75% |")
    assert "`'¦<b> @team`" in rows
    assert "The loads differ, in `timeout`." in printed
