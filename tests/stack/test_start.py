"""An application starts while its database is being made, and must not notice."""

import secrets
import shutil
import tempfile
from pathlib import Path

from underload.lab.plan import DEFAULTS
from underload.observe import database
from underload.stack.keeper import Keeper
from underload.stack.site import Site, reserve_ports
from underload.stack.stack import Stack

WRITES_AT_IMPORT = """\
import os

import psycopg

with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
    connection.execute("INSERT INTO starts VALUES (1)")


async def app(scope, receive, send):
    await receive()
    await send({"type": "lifespan.startup.complete"})
    await receive()
"""


def test_a_module_that_connects_at_import_finds_its_own_finished_database(tmp_path):
    (tmp_path / "eager.py").write_text(WRITES_AT_IMPORT)
    (tmp_path / "slow.sql").write_text("SELECT pg_sleep(0.6); CREATE TABLE starts (n int);")
    folder = Path(tempfile.mkdtemp(prefix="underload-test-"))
    folder.chmod(0o711)
    with reserve_ports() as ports:
        site = Site(folder, ports, secrets.token_hex(8), code=(tmp_path,))
        stack = Stack(site, lambda _: Keeper(), seed=[])
        try:
            for _ in range(2):
                stack.start({**DEFAULTS, "code": "eager.py", "sql": "slow.sql"})
                assert database.query(site.database_url(), "TABLE starts") == [{"n": 1}]
        finally:
            stack.stop()
            shutil.rmtree(folder)
