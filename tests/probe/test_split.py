from itertools import accumulate

from hypothesis import given, settings
from hypothesis import strategies as st

from underload.observe.split import BusyLoop, split
from underload.probe.trace import (
    ANSWERED,
    ARRIVED,
    CHECKOUT,
    HANDLER,
    IN_THREAD,
    ON_LOOP,
    OPENING,
    QUERY,
    SENDING,
    THREAD_QUEUE,
)
from underload.steps import STEPS

MS = 1_000_000
IN_HANDLER = [(0, ARRIVED), (0, HANDLER)]


def steps(marks, ended, busy=()):
    """Split a request that was sent at 0. Everything is in milliseconds."""
    loop = BusyLoop((start * MS, end * MS) for start, end in busy)
    spent = split([(at * MS, what) for at, what in marks], loop, 0, ended * MS)
    return {step: ns / MS for step, ns in zip(STEPS, spent, strict=True) if ns}


def test_each_part_of_a_request_goes_to_its_step():
    marks = [(1, ARRIVED), (3, HANDLER), (4, CHECKOUT), (14, -CHECKOUT), (14, QUERY), (34, -QUERY)]
    marks += [(38, -HANDLER), (39, ANSWERED)]
    assert steps(marks, 41) == {
        "connection": 1,
        "routing": 2,
        "pool": 10,
        "database": 23,
        "other": 5,
    }


def test_only_the_tail_of_a_wait_moves_while_busy_periods_are_short():
    marks = [*IN_HANDLER, (0, QUERY), (100, -QUERY)]
    assert steps(marks, 101, [(10, 50), (92, 101)]) == {"database": 92, "loop": 8, "other": 1}


def test_a_stall_in_the_middle_of_a_wait_moves():
    marks = [*IN_HANDLER, (0, QUERY), (100, -QUERY)]
    assert steps(marks, 100, [(10, 70)]) == {"database": 40, "loop": 60}


def test_a_stall_before_arrival_is_not_a_slow_connection():
    assert steps([(300, ARRIVED)], 300, [(5, 400)]) == {"connection": 5, "loop": 295}


def test_own_work_on_the_loop_stays_with_the_handler():
    marks = [*IN_HANDLER, (80, ON_LOOP), (200, -HANDLER), (200, ANSWERED), (201, -ON_LOOP)]
    assert steps(marks, 200, [(0, 201)]) == {"loop": 80, "other": 120}


def test_a_threads_query_is_not_the_loops_fault():
    marks = [*IN_HANDLER, (0, IN_THREAD), (10, QUERY), (90, -QUERY), (100, -IN_THREAD)]
    assert steps(marks, 130, [(0, 130)]) == {"other": 20, "database": 80, "loop": 30}


def test_waiting_for_a_thread_is_routing_even_after_the_handler():
    marks = [*IN_HANDLER, (1, -HANDLER), (1, THREAD_QUEUE), (41, -THREAD_QUEUE), (42, ANSWERED)]
    assert steps(marks, 42) == {"other": 1, "routing": 40, "database": 1}


def test_queries_that_set_up_a_new_connection_are_pool():
    marks = [*IN_HANDLER, (0, CHECKOUT), (1, OPENING), (2, QUERY), (8, -QUERY), (9, -OPENING)]
    assert steps(marks, 10) == {"pool": 10}


def test_overlapping_queries_are_counted_once():
    marks = [*IN_HANDLER, (0, QUERY), (5, QUERY), (10, -QUERY), (20, -QUERY)]
    assert steps(marks, 22) == {"database": 20, "other": 2}


def test_the_trace_is_clipped_where_the_client_gave_up():
    marks = [*IN_HANDLER, (0, CHECKOUT), (5000, -CHECKOUT), (5000, QUERY)]
    assert steps(marks, 1000, [(990, 1010)]) == {"pool": 1000}


def test_a_stall_after_the_answer_is_not_charged():
    assert steps([*IN_HANDLER, (1, ANSWERED)], 90, [(1, 200)]) == {"other": 1, "database": 89}


def test_a_request_that_was_turned_away_never_reaches_the_database():
    assert steps([(1, ARRIVED), (2, ANSWERED)], 3) == {"connection": 2, "routing": 1}


moments = st.lists(st.integers(0, 90 * MS), max_size=20).map(lambda gaps: list(accumulate(gaps)))


@settings(derandomize=True, deadline=None)
@given(moments, moments, st.integers(0, 200 * MS), st.integers(0, 900 * MS), st.data())
def test_any_marks_give_steps_that_add_up(times, edges, sent, waited, data):
    marks = [(at, data.draw(st.integers(-SENDING, SENDING))) for at in times]
    loop = BusyLoop(zip(edges[::2], edges[1::2], strict=False))
    spent = split(marks, loop, sent, sent + waited)
    unhindered = split(marks, BusyLoop([]), sent, sent + waited)
    assert sum(spent) == sum(unhindered) == waited
    for step, ns, plain in zip(STEPS, spent, unhindered, strict=True):
        assert ns >= plain == 0 if step == "loop" else 0 <= ns <= plain
