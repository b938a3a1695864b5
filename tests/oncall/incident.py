"""A real stack that a test breaks, and the shell of the person on call for it."""

import http.client
import json
import os
import re
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from csv import DictReader

import psycopg

from underload.stack.service import clean_environment
from underload.stack.site import LOOPBACK

from . import page

PATIENCE_S = 30
MAX_CONNECTIONS = 40
DEFAULTS = {
    "server": "uvicorn",
    "code": "faults.py",
    "probe": False,
    "uvicorn.loop": "asyncio",
    "uvicorn.timeout_keep_alive": 60,
    "postgres.max_connections": MAX_CONNECTIONS,
}


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return found


def counts(output):
    """What `uniq -c` printed."""
    lines = re.findall(r"^ *(\d+) +(.+?) *$", output, re.MULTILINE)
    return Counter({line: int(count) for count, line in lines})


class Incident:
    def __init__(self, stack, cleanup, folder):
        self.stack, self.site, self.folder = stack, stack.site, folder
        self.keep = cleanup.enter_context
        self.script_log = folder / "script.log"

    def start(self, settings=None):
        self.stack.start(DEFAULTS | (settings or {}))

    def start_lab(self, module, settings=None, **variables):
        variables = {f"app.{name}": value for name, value in variables.items()}
        self.start({"code": f"{module}.py", **variables, **(settings or {})})

    def service(self, kind):
        return self.stack.running[kind][0]

    def log(self, kind="app"):
        return self.service(kind).log()

    def logged(self, words, kind="app"):
        until(lambda: words in self.log(kind))
        return self.log(kind)

    def pid(self):
        return self.service("app").keeper.processes()[0].pid

    # Clients

    def send(self, path, body=None, to=None):
        """Send a request, and do not wait for its answer."""
        port = self.site.ports[to or ("nginx" if "nginx" in self.stack.running else "app-1")]
        client = self.keep(closing(http.client.HTTPConnection(LOOPBACK, port, timeout=PATIENCE_S)))
        if body is None:
            client.request("GET", path)
        else:
            client.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
        return client

    def status(self, path, body=None):
        return self.answer(self.send(path, body))

    def answer(self, client):
        with closing(client), client.getresponse() as response:
            response.read()
            return response.status

    def order(self, number):
        return self.send("/orders", {"product_id": 1, "quantity": 1, "reference": f"o-{number}"})

    def connect_and_say_nothing(self):
        return self.keep(socket.create_connection((LOOPBACK, self.site.ports["app-1"])))

    def freeze(self, how="block"):
        """Hold a worker's event loop until the worker is killed."""
        client = self.send(f"/{how}")
        self.logged(f"began to {how}")
        return client

    def session(self, via="postgres", user="shop"):
        url = self.site.database_url(via, user)
        return self.keep(closing(psycopg.connect(url, autocommit=True, prepare_threshold=None)))

    def backends(self, condition):
        """The application's backends that meet a condition, found without the page's help."""
        with self.stack.postgres.connect_as_admin() as admin:
            query = f"SELECT pid FROM pg_stat_activity WHERE usename = 'shop' AND {condition}"
            return [pid for (pid,) in admin.execute(query)]

    def wait_for_backends(self, count, condition):
        until(lambda: len(self.backends(condition)) == count)

    def wait_for_holders(self, count, seconds=0.1):
        quiet = f"state = 'idle in transaction' AND now() - state_change > '{seconds} s'"
        self.wait_for_backends(count, quiet)

    def script(self, code):
        """Run Python in a process of its own, with PgBouncer's address as `url`."""
        opening = "import asyncio, sys; url = sys.argv[1]\n"
        argv = [sys.executable, "-c", opening + code, self.site.database_url("pgbouncer")]
        with self.script_log.open("a") as log:
            subprocess.run(argv, stderr=log, env=clean_environment(), timeout=PATIENCE_S)
        return self.script_log.read_text()

    # The person on call

    def paste(self, name, edit=None, user="shop", via="postgres", cwd=None, **variables):
        """Run one of the page's blocks: SQL gives rows, and a command gives its output.

        `edit` is a value that the page tells its reader to change, and what to change it to.
        """
        block = page.BLOCKS[name]
        code = block.content
        if edit:
            assert code.count(edit[0]) == 1
            code = code.replace(edit[0], str(edit[1]))
        env = self.variables(user, via) | {key: str(value) for key, value in variables.items()}
        if block.info == "sql":
            output = self.shell('psql "$DB" -X --csv -v ON_ERROR_STOP=1 -f -', env, typed=code)
            assert "ERROR" not in output and "FATAL" not in output, output
            return list(DictReader(output.splitlines()))
        assert block.info == "sh"
        return self.shell(code, env, cwd=cwd)

    def variables(self, user="shop", via="postgres"):
        running = self.stack.running
        return {
            "DB": self.site.database_url(via, user),
            "CONSOLE": self.site.database_url("pgbouncer", name="pgbouncer"),
            "PORT": str(self.site.ports["app-1"]),
            "PID": str(self.pid()) if self._app_is_running() else "",
            "APP_LOG": str(self.service("app").log_file if "app" in running else self.script_log),
            "NGINX_LOG": str(self.site.folder / "nginx.log"),
        }

    def _app_is_running(self):
        return "app" in self.stack.running and self.service("app").keeper.is_running()

    def shell(self, code, variables=None, typed="", cwd=None):
        path = os.pathsep.join([str(self.stack.postgres.programs), os.environ["PATH"]])
        done = subprocess.run(
            ["sh", "-c", code],
            env=clean_environment()
            | {"PATH": path, "TMPDIR": str(self.folder)}
            | (variables or {}),
            cwd=cwd or self.folder,
            input=typed,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE_S,
        )
        return done.stdout
