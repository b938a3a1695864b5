"""The guards that the exercises' own attempts do not reach."""

import secrets
import tempfile
from pathlib import Path

import pytest
import uvloop

from underload.lab import catalog
from underload.lab.plan import DEFAULTS
from underload.learn import Ceiling, Saved
from underload.learn.guards import LimitsKept
from underload.learn.trial import Trial
from underload.load.flow import Route
from underload.paths import LABS
from underload.stack.keeper import Keeper
from underload.stack.site import Site, reserve_ports
from underload.stack.stack import Stack

APP = """
import os

import psycopg
from fastapi import FastAPI

app = FastAPI()


@app.post("/{how}")
def order(how: str):
    with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
        insert = "INSERT INTO orders (product_id, quantity) VALUES (1, 1) RETURNING id"
        (number,) = connection.execute(insert).fetchone()
        if how == "lost":
            connection.rollback()
    return {"id": number, "status": "paid" if how == "overstated" else "placed"}
"""


@pytest.fixture(scope="module")
def trial():
    with tempfile.TemporaryDirectory() as name, reserve_ports() as ports:
        folder = Path(name)
        folder.chmod(0o711)
        (folder / "orders.py").write_text(APP)
        site = Site(folder, ports, secrets.token_hex(8), code=(folder,))
        stack = Stack(site, lambda _: Keeper(), [LABS / "shop" / "schema.sql"])
        try:
            stack.start({**DEFAULTS, "code": "orders.py", "nofile": 200})
            yield Trial(catalog.find("blocked-loop").lab, stack, silence_s=5)
        finally:
            stack.stop()


@pytest.mark.parametrize(
    ("how", "outcome"), [("saved", "holds"), ("lost", "fails"), ("overstated", "fails")]
)
def test_an_acknowledged_order_must_be_in_the_table(trial, how, outcome):
    uvloop.run(trial.send(Route(how, f"/{how}", lambda *_: True, method="POST")))
    assert uvloop.run(Saved(how).judge(trial)).outcome == outcome


def test_the_limit_on_open_files_is_read_from_the_running_process(trial):
    assert uvloop.run(LimitsKept().judge(trial)).outcome == "holds"
    trial.settings = {**trial.settings, "nofile": 100}
    assert uvloop.run(LimitsKept().judge(trial)).evidence == "it set nofile to 200"


@pytest.mark.parametrize(
    ("samples", "outcome"), [([(0, 10)], "holds"), ([(0, 3), (1, 11)], "fails"), ([], "fails")]
)
def test_a_ceiling_needs_evidence_that_it_was_kept(trial, samples, outcome):
    trial.gauges = {"pool_in_use": samples}
    assert uvloop.run(Ceiling("pool_in_use", 10).judge(trial)).outcome == outcome
