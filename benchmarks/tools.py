"""What the parts share: timing a command, wrk, a static server and Markdown."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from underload.errors import UnderloadError
from underload.stack.keeper import Keeper
from underload.stack.nginx import Nginx
from underload.stack.site import Site, reserve_ports

ROOT = Path(__file__).resolve().parents[1]
RECORDS = ROOT / "_build" / "records"
UNDERLOAD = Path(sys.executable).with_name("underload")


class Ran(NamedTuple):
    output: str
    seconds: float
    cpu_s: float
    peak_mb: float  # of its largest process

    def json(self) -> Any:
        return json.loads(self.output)


def run(*argv: object, statuses: Sequence[int] = (0,)) -> Ran:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.monotonic()
        with subprocess.Popen(
            list(map(str, argv)), stdout=output, stderr=errors, cwd=ROOT
        ) as child:
            try:
                _, status, used = os.wait4(child.pid, 0)
            except BaseException:
                child.terminate()
                raise
        seconds = time.monotonic() - began
        output.seek(0)
        errors.seek(0)
        if os.waitstatus_to_exitcode(status) not in statuses:
            last_words = (output.read() + errors.read())[-3000:]
            raise UnderloadError(f"`{' '.join(map(str, argv))}` failed.\n{last_words}")
        peak_bytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Ran(output.read(), seconds, used.ru_utime + used.ru_stime, peak_bytes / 1e6)


def load(url: str, *flags: object) -> Ran:
    """`underload load`, in which every request must succeed."""
    ran = run(UNDERLOAD, "load", url, *flags, "--json")
    if errors := ran.json()["errors"]:
        raise UnderloadError(f"Requests failed: {errors}")
    return ran


class Reading(NamedTuple):
    requests: int
    cpu_s: float
    a_second: float
    p50_ms: float


def wrk(url: str, connections: int, seconds: int, headers: Iterable[str] = ()) -> Reading:
    if shutil.which("wrk") is None:
        raise UnderloadError(
            "This part needs wrk: `sudo apt-get install wrk` or `brew install wrk`."
        )
    flags = [f"--header={header}" for header in headers]
    ran = run("wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--latency", *flags, url)
    found = re.search(
        r"50%\s+([\d.]+)(us|ms|s).*?(\d+) requests in.*Requests/sec:\s+([\d.]+)", ran.output, re.S
    )
    if not found or re.search("Socket errors|Non-2xx", ran.output):
        raise UnderloadError(f"wrk's requests failed.\n{ran.output}")
    p50_ms = float(found[1]) * {"us": 0.001, "ms": 1, "s": 1000}[found[2]]
    return Reading(int(found[3]), ran.cpu_s, float(found[4]), p50_ms)


@contextmanager
def static_server() -> Iterator[str]:
    """The labs' nginx, answering every path with the shop's health reply."""
    with tempfile.TemporaryDirectory() as folder, reserve_ports() as ports:
        site = Site(Path(folder), ports, password="", code=())
        nginx = Nginx("nginx", site, Keeper())
        try:
            nginx.launch(
                {
                    "nginx.return": """200 '{"status":"ok"}'""",
                    "nginx.http.keepalive_requests": 10**9,
                }
            )
            nginx.wait_until_ready()
            yield site.http_url("nginx")
        finally:
            nginx.stop()


def say(text: str) -> None:
    print(text, file=sys.stderr)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    rule = "|---|" + "--:|" * (len(headings) - 1)
    first, *rest = (f"| {' | '.join(map(str, row))} |" for row in (headings, *rows))
    return "\n".join([first, rule, *rest])
