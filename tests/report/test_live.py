from pathlib import Path

from underload.record import Measurement, Record
from underload.report import live

RECORD = Path(__file__).parents[1] / "formats" / "record-1.json"


def test_the_longest_bar_is_at_the_step_that_is_to_blame():
    lines = live.picture(Record.read(RECORD)["broken"], 1, 120).plain.splitlines()
    assert "Event loop" in max(lines, key=lambda line: line.count("█"))
    assert max(map(len, lines)) <= 80


def test_a_second_with_no_traffic_is_still_shown():
    frame = Measurement(name="yours", role="other", title="")
    assert "5 Database" in live.picture(frame, 1, 120).plain
    assert "0 ok" in live.line(frame, 1)
