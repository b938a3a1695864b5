"""One error from each of its causes, in the labs' own applications, and what tells them apart."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .incident import counts, until
from .page import explained, provoked

POOL = {"pool_size": 3, "pool_timeout": 0.2}


def verdicts(rows):
    total = Counter()
    for row in rows:
        total[explained(row["verdict"])] += int(row["count"])
    return total


def calls(incident, worker):
    """The worker's connections to anything but its database."""
    database = f":{incident.site.ports['postgres']}"
    lines = {line: count for line, count in worker.items() if line.startswith(explained("calls"))}
    return {line: count for line, count in lines.items() if not line.endswith(database)}


def a_product_page_times_out(incident):
    assert incident.status("/products/2") in (500, 503)
    provoked("QueuePool limit", incident.logged("QueuePool"))


def test_a_slow_query_is_slow_and_can_be_cancelled(incident):
    incident.start_lab("pool.pool_size.broken", query_seconds=60, pool_timeout=0.2)
    for _ in range(15):
        incident.send("/products/1")
    incident.wait_for_backends(15, "state = 'active' AND now() - state_change > '1 s'")
    a_product_page_times_out(incident)

    (row,) = incident.paste("pool")
    assert verdicts([row]) == {"slow": 15}
    assert "FROM products" in row["last_query"]
    incident.paste("cancel", edit=("12345", row["a_pid"]))
    incident.logged("canceling statement due to user request")


def test_a_lock_is_locked_and_leads_to_its_holder(incident):
    incident.start_lab("database.slow_query.service", **POOL)
    colleague = incident.session(user="postgres")
    colleague.execute("BEGIN; UPDATE products SET price_cents = 1 WHERE id = 1")
    orders = [incident.order(number) for number in range(3)]
    incident.wait_for_backends(3, "wait_event_type = 'Lock'")
    a_product_page_times_out(incident)

    assert verdicts(incident.paste("pool")) == {"locked": 3}
    (head,) = incident.paste("blocker")
    assert (int(head["pid"]), head["state"]) == (colleague.info.backend_pid, "")
    (head,) = incident.paste("blocker", user="postgres")
    assert head["state"] == "idle in transaction"
    incident.paste("terminate", edit=("12345", head["pid"]), user="postgres")
    assert [incident.answer(order) for order in orders] == [201] * 3


def test_a_small_pool_is_busy(incident):
    incident.start_lab("pool.pool_size.broken", query_seconds=0.25, pool_timeout=0.1)
    over, statuses = threading.Event(), []

    def shop():
        while not over.is_set():
            statuses.append(incident.status("/products/1"))

    with ThreadPoolExecutor(18) as crowd:
        shoppers = [crowd.submit(shop) for _ in range(18)]
        try:
            until(lambda: statuses.count(200) >= 30)
            provoked("QueuePool limit", incident.logged("QueuePool"))
            seen = verdicts(row for _ in range(3) for row in incident.paste("pool"))
        finally:
            over.set()
    for shopper in shoppers:
        shopper.result()
    assert seen["busy"] > seen.total() / 2
    assert not seen.keys() & {"slow", "locked", "lost"}


def test_a_leak_is_lost_and_ending_its_sessions_does_not_refill_the_pool(incident):
    incident.start_lab("pool.connection_leak.broken", **POOL)
    for _ in range(3):
        download = incident.send("/prices.csv")
        with download.getresponse() as response:
            response.read(1)
        download.close()
    incident.wait_for_holders(3, seconds=1)  # twice as long as a whole download
    a_product_page_times_out(incident)

    (row,) = incident.paste("pool", edit=("5 min", "1 s"))
    assert verdicts([row]) == {"lost": 3}
    assert "SELECT id, price_cents" in row["last_query"]
    for pid in incident.backends("true"):
        incident.paste("terminate", edit=("12345", pid))
    incident.wait_for_backends(0, "true")
    assert incident.status("/products/2") == 500


def test_a_held_connection_is_held_by_a_worker_that_calls_another_service(incident):
    incident.start_lab(
        "pool.held_connection.broken", {"payments": True, "payments.delay": 60}, **POOL
    )
    for number in range(3):
        incident.order(number)
    incident.wait_for_holders(3)
    a_product_page_times_out(incident)

    (row,) = incident.paste("pool")
    assert verdicts([row]) == {"held": 3}
    assert "INSERT INTO orders" in row["last_query"]
    worker = counts(incident.paste("worker"))
    assert worker[explained("loop free")] > 5
    assert calls(incident, worker) == {f"calls 127.0.0.1:{incident.site.ports['payments']}": 3}

    incident.service("payments").stop()
    incident.wait_for_backends(3, "state = 'idle'")  # unlike a leak, it lets go
    assert verdicts(incident.paste("pool")) == {"idle": 3}


def test_a_deadlock_with_the_threads_is_held_by_a_worker_with_forty_parked(incident):
    incident.start_lab("routing.dependency_deadlock.broken", pool_size=5, pool_timeout=3)
    for _ in range(120):
        incident.send("/products/1")
    incident.wait_for_holders(15, seconds=0.3)

    assert verdicts(incident.paste("pool")) == {"held": 15}
    worker = counts(incident.paste("worker"))
    assert worker["loop free"] > 5
    assert worker[explained("thread parked")] >= 40
    assert not worker["thread blocked"] and not calls(incident, worker)
    provoked("QueuePool limit", incident.logged("connection timed out"))


def test_a_concurrency_limit_below_the_threshold_stops_that_deadlock(incident):
    limit = {"uvicorn.limit_concurrency": 54}
    incident.start_lab("routing.dependency_deadlock.broken", limit, pool_size=5, pool_timeout=60)
    rush = [incident.send("/products/1") for _ in range(50)]
    incident.wait_for_backends(15, "true")
    rush += [incident.send("/products/1") for _ in range(70)]
    statuses = {incident.answer(client) for client in rush}
    assert 200 in statuses and statuses <= {200, 503}


def test_a_deadlock_on_a_second_connection_shows_in_the_traceback(incident):
    incident.start_lab("pool.nested_acquire.with_timeout", pool_size=1, pool_timeout=2.5)
    incident.order(1)
    incident.wait_for_holders(1)

    (row,) = incident.paste("pool")
    assert verdicts([row]) == {"held": 1}
    assert "INSERT INTO orders" in row["last_query"]
    worker = counts(incident.paste("worker"))
    assert worker["loop free"] > 5
    assert worker["thread parked"] < 40
    assert not worker["thread blocked"] and not calls(incident, worker)
    log = incident.logged("connection timed out")
    provoked("QueuePool limit", log)
    assert "in total_of" in log  # the call after the INSERT


def test_a_silent_hang_leads_to_the_pool_and_the_capture_keeps_the_evidence(incident):
    incident.start_lab("pool.nested_acquire.broken", pool_size=1)
    quiet = incident.logged("Uvicorn running")
    incident.order(1)
    incident.wait_for_holders(1)

    assert counts(incident.paste("worker"))["loop free"] > 5
    assert verdicts(incident.paste("pool")) == {"held": 1}
    assert incident.log() == quiet

    _, worker = incident.paste("find-worker").splitlines()
    assert int(worker.split()[0]) == incident.pid()
    saved = {
        file.name: file.read_text() for file in Path(incident.paste("capture").strip()).iterdir()
    }
    assert "idle in transaction" in saved["activity"]
    assert f"pid={incident.pid()}," in saved["sockets"]
    assert str(incident.pid()) in saved["threads"].split()
    assert "socket:" in saved["files"]
    assert "Max open files" in saved["limits"]
    assert saved["log"] == quiet


def test_a_dropped_session_is_held_after_its_answer_until_the_collector_comes(incident):
    incident.start_lab("pool.connection_leak.unclosed", pool_size=30, pool_timeout=0.05)

    def is_left_open():
        assert incident.status("/products/1") == 200
        return incident.backends("state = 'idle in transaction' AND now() - state_change > '0.1 s'")

    until(is_left_open)
    held = [row for row in incident.paste("pool") if row["verdict"] == "held"]
    assert ["FROM products" in row["last_query"] for row in held] == [True]
    until(lambda: incident.status("/products/1") and "non-checked-in" in incident.log())
    provoked("non-checked-in", incident.log())
