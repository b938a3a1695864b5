import json

from underload.observe.journal import Journal, collect
from underload.probe.trace import ANSWERED, ARRIVED, HANDLER

MS = 1_000_000


def line(at_ms, lag=0, in_flight=0, **fields):
    empty = {"busy": [], "busy_since": None, "requests": [], "marks": [], "errors": []}
    gauges = {"loop_lag_ms": lag, "in_flight": in_flight}
    return {"at": at_ms * MS, "last": False, "exact": True, "gauges": gauges, **empty, **fields}


def arrival(at_ms):
    return {"requests": [(1, "7")], "marks": [1, at_ms * MS, ARRIVED, 1, at_ms * MS, HANDLER]}


def test_an_empty_folder_gives_an_empty_journal(tmp_path):
    journal = collect(tmp_path)
    assert journal.gauges(0, 1) == {}
    assert journal.steps_ms("7", 0, 1) is None
    assert journal.worker("7") is journal.error("7") is journal.caveat is None


def test_a_torn_last_line_is_left_out(tmp_path):
    whole = json.dumps(line(100, **arrival(50)))
    (tmp_path / "killed.jsonl").write_text(f"{whole}\n{whole[:30]}")
    (tmp_path / "stillborn.jsonl").touch()
    journal = collect(tmp_path)
    assert journal.worker("7") == 0
    assert journal.caveat.startswith("A worker died")


def test_gauges_add_up_over_living_workers_and_lag_is_the_worst():
    first = [line(1001, 5, 1), line(1102, 1, 2), line(1201, 2, 3)]
    second = [line(1003, 2, 10), line(1101, 9, 20)]
    assert Journal([first, second]).gauges(1.0, 1.5) == {
        "loop_lag_ms": [(0, 5), (0.1, 9), (0.2, 2)],
        "in_flight": [(0, 11), (0.1, 22), (0.2, 3)],
    }


def test_samples_missed_while_the_gil_was_held_show_the_stall():
    gauges = Journal([[line(1000, 0, 4), line(1350, 300, 0)]]).gauges(1.0, 1.3)
    assert gauges["loop_lag_ms"] == [(0, 0), (0.1, 50), (0.2, 150), (0.3, 300)]
    assert gauges["in_flight"][2] == (0.2, 4)


def test_a_request_that_never_arrived_blames_the_loop_only_if_none_was_free():
    stalled = [line(0), line(1000, busy=[100 * MS, 400 * MS])]
    free = [line(0), line(1000)]
    assert Journal([stalled]).steps_ms("7", 0.2, 0.7) == (300, 200, 0, 0, 0, 0)
    assert Journal([stalled, free]).steps_ms("7", 0.2, 0.7) == (500, 0, 0, 0, 0, 0)


def test_what_followed_a_workers_death_cannot_be_told():
    journal = Journal([[line(0), line(100, **arrival(50))]], asked=5000 * MS)
    assert journal.steps_ms("7", 0.05, 0.15) == (0, 0, 0, 0, 0, 100)
    assert journal.steps_ms("7", 0.05, 3) is None
    assert journal.steps_ms("unseen", 0.12, 0.16) is None
    assert journal.steps_ms("refused", 2, 2.001) == (1, 0, 0, 0, 0, 0)


def test_a_retried_request_belongs_to_its_last_worker():
    journal = Journal([[line(1), line(900, **arrival(500))], [line(0), line(900, **arrival(50))]])
    assert journal.worker("7") == 1
    assert journal.steps_ms("7", 0, 0.6) == (500, 0, 0, 0, 0, 100)


def test_a_saturated_loop_is_a_caveat_and_a_rare_stall_is_not():
    answered = line(1100, marks=[1, 1000 * MS, ANSWERED])

    def caveat(stall_ms):
        return Journal([[line(990, busy=[0, stall_ms * MS], **arrival(0)), answered]]).caveat

    assert "no rest for 90%" in caveat(900)
    assert caveat(100) is None
