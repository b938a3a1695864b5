import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from underload.errors import UnderloadError
from underload.record import Record, Request, Traffic
from underload.record.traffic import percentile

FORMAT_1 = Path(__file__).parent / "formats" / "record-1.json"


def test_a_format_1_record_opens_whole(tmp_path):
    record = Record.read(FORMAT_1)
    assert (record.lab, record.verdict, record["broken"].failed) == ("blocked-loop", "holds", 0)
    record.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(FORMAT_1.read_text())


def test_a_record_saved_by_a_windows_editor_is_the_same(tmp_path):
    text = json.dumps(json.loads(FORMAT_1.read_text()), indent=1).replace("\n", "\r\n")
    (tmp_path / "r.json").write_bytes(text.encode("utf-8-sig"))
    assert Record.read(tmp_path / "r.json") == Record.read(FORMAT_1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a run record"),
        (b"[]", "not a run record"),
        (b"\xff\xfe{", "not UTF-8"),
        (b'{"format": 2}', "Upgrade"),
        (b'{"format": 1}', "lab: Field required"),
    ],
)
def test_another_file_is_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "r.json").write_bytes(content)
    with pytest.raises(UnderloadError, match=message):
        Record.read(tmp_path / "r.json")


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(0, 1e6), min_size=1), st.integers(1, 100))
def test_a_percentile_is_the_least_value_that_covers_its_share(values, percent):
    found = percentile(values, percent)
    assert found in values
    assert 100 * sum(v <= found for v in values) >= percent * len(values)
    assert 100 * sum(v < found for v in values) < percent * len(values)


def test_failures_count_in_latency_and_late_answers_not_in_goodput():
    requests = [
        Request("r", 0.0, 10, None, 200),
        Request("r", 0.5, 5000, "client_timeout", None),
        Request("r", 0.9, 3000, None, 200),
    ]
    traffic = Traffic(requests=requests, window_s=(0, 1))
    assert (traffic.p50_ms, traffic.p99_ms, traffic.goodput, traffic.ok) == (3000, 5000, 1, 2)
