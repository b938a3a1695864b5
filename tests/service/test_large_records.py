"""What a request costs in memory, and the file that is written and read in batches."""

import asyncio
import json
import tracemalloc
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import pytest

from underload.errors import UnderloadError
from underload.record.requests import Packed
from underload.record.service import ServiceRecord
from underload.service.target import Target

SERVICE_1 = Path(__file__).parents[1] / "formats" / "service-1.json"
MOST_BYTES_A_REQUEST = 220  # with 80 MB of libraries, that is 300 MB for a million


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("underload.record.requests.BATCH", 7)


@pytest.fixture
def saved(tmp_path):
    ServiceRecord.read(SERVICE_1).save(tmp_path / "saved.json")
    return tmp_path / "saved.json"


class Refusal:
    """Stands in for a response. Each is a failure with a text of its own, the dearest kind."""

    def __init__(self, *_, headers, **__):
        self.status, self.id = int("503"), headers["x-request-id"]
        self.content = SimpleNamespace(is_eof=lambda: False)

    def __await__(self):
        yield from asyncio.sleep(0).__await__()
        return self

    async def read(self):
        return f"{self.id}: sorry, too many clients already".encode()


def test_a_million_requests_would_fit_in_300_mb(underload, monkeypatch, tmp_path):
    monkeypatch.setattr(aiohttp.ClientSession, "request", Refusal)
    monkeypatch.setattr("underload.service.measure.SETTLING_S", 0)
    file, usual_flows = tmp_path / "run.json", Target.flows
    load = ("load", "http://127.0.0.1/", "--clients=20", "--duration=60", "--record", file)

    def peaks(count):
        monkeypatch.setattr(
            Target, "flows", lambda target: [replace(usual_flows(target)[0], requests=count)]
        )
        found = []
        for command in (load, ("diagnose", file), ("compare", file, file)):
            tracemalloc.start()
            status, _ = underload(*command)
            found.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
            assert status == 0
        record = ServiceRecord.read(file)
        assert (record.errors, record.signs) == (
            {"http_503": count},
            {"too many connections": count},
        )
        return found

    peaks(1)  # imports
    for small, large in zip(peaks(1500), peaks(4500), strict=True):
        assert (large - small) / 3000 < MOST_BYTES_A_REQUEST


def test_a_record_read_in_batches_equals_one_read_whole(saved):
    packed, listed = ServiceRecord.read(saved), ServiceRecord.read(SERVICE_1)
    assert isinstance(packed.requests, Packed)
    assert packed == listed
    assert packed.summary() == listed.summary()
    assert packed.model_dump_json() == listed.model_dump_json()
    assert (packed.requests[-1], packed.requests[2:5]) == (
        listed.requests[-1],
        listed.requests[2:5],
    )
    assert 0 < packed.between(0.5, 1).sent < packed.sent
    assert packed.between(0.5, 1).figures() == listed.between(0.5, 1).figures()


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n],\n", "],"),
        lambda text: "\ufeff" + json.dumps(json.loads(text), indent=1),
    ],
)
def test_another_layout_of_the_same_json_opens(underload, saved, rewrite):
    saved.write_bytes(rewrite(saved.read_text()).encode())
    assert ServiceRecord.read(saved) == ServiceRecord.read(SERVICE_1)
    assert underload("diagnose", saved)[0] == 0


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:2000], "Invalid JSON"),
        (lambda text: text.replace('[\n["', '[\n[0,"', 1), r"requests\.0"),
        (lambda text: text.replace('"format":1', '"format":2'), "Upgrade"),
    ],
)
def test_a_damaged_record_is_refused_with_the_cause(saved, damage, message):
    saved.write_text(damage(saved.read_text()))
    with pytest.raises(UnderloadError, match=message):
        ServiceRecord.read(saved)
