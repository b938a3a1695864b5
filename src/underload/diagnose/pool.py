"""Rules for a pool with a queue. The question is always what the holders are doing."""

from collections.abc import Iterator

from underload.diagnose import database, phrases
from underload.diagnose.facts import Facts, Finding, Moment, mean
from underload.report import words
from underload.steps import STEPS

ERROR_PAGE_MS = 5  # sending the error also counts under the database step
POOL, DATABASE = STEPS.index("pool"), STEPS.index("database")
AT_WORK = 0.4  # the share of the held connections in SQL, below which they are merely held


def leak(facts: Facts) -> Iterator[Finding]:
    """Connections that outlive their requests, whether or not the pool has run dry yet."""
    if not facts.has("pool_in_use"):
        return
    first, last = facts.moments[0], facts.moments[-1]
    if "pool_orphaned" in last:
        lost = min(now["pool_orphaned"] for now in facts.moments[-3:])
    else:  # a connection may be held for good on purpose, as LISTEN's is
        lost = 0 if last["in_flight"] else last["pool_in_use"] - first["pool_in_use"]
    if lost >= 2 and last["oldest_checkout_s"] >= 1:
        text = f"{lost:.0f} connections were still checked out after their requests had ended."
        yield Finding("connection-leak", [text, *phrases.oldest(facts)])


def starved(facts: Facts) -> Iterator[Finding]:
    queued = facts.when(lambda now: now["pool_waiting"] > 0)
    if not _is_starved(facts, queued):
        return
    in_use, waiting = mean(queued, "pool_in_use"), mean(queued, "pool_waiting")
    queue = (
        f"For {words.share(facts.part(queued))} of the time, {words.number(in_use)} connections "
        f"were in use and {words.number(waiting)} calls were waiting for one."
    )
    working = min(_working(facts, queued) / in_use, 1)
    holders = f"{words.share(working)} of those connections were running SQL."
    cause, evidence = (_busy if working >= AT_WORK else _idle)(facts, queued)
    yield Finding(cause, [*phrases.spent(facts, "pool"), queue, holders, *evidence])


def _is_starved(facts: Facts, queued: list[Moment]) -> bool:
    if not mean(queued, "pool_in_use"):
        return False
    if facts.failing("pool_timeout") >= 0.01:
        return True
    if facts.part(queued) < 0.2:
        return False
    waiting = mean(queued, "pool_waiting")
    if not facts.steps:
        return waiting >= mean(queued, "in_flight") / 4
    # Threads that are stuck at the pool push the rest of its queue back into routing.
    stuck = mean(queued, "threads_waiting") and waiting >= mean(queued, "threads_in_use") / 4
    return bool(stuck) or (facts.share("pool") >= 0.25 and facts.ms("pool") >= 10)


def _working(facts: Facts, queued: list[Moment]) -> float:
    """How many holders were in SQL, by the best instrument that there was."""
    if facts.has("pool_querying"):
        return mean(queued, "pool_querying")
    if facts.sees_states:
        return mean(queued, "server_active") + mean(queued, "pgbouncer_waiting")
    return facts.ms("database") * facts.seen.sent / (len(facts.moments) * 100)


def _idle(facts: Facts, queued: list[Moment]) -> Finding:
    in_use, oldest = mean(queued, "pool_in_use"), phrases.oldest(facts)
    if (orphaned := mean(queued, "pool_orphaned")) >= in_use / 2:
        text = f"{words.number(orphaned)} belonged to requests that had ended."
        return Finding("connection-leak", [text, *oldest])
    if (nested := mean(queued, "pool_nested")) >= in_use / 3:
        text = f"{words.number(nested)} belonged to requests that were waiting for another."
        return Finding("nested-acquire", [text, *oldest])
    # Timeouts break a deadlock again and again, so it need not last for most of the time.
    gridlock = [now for now in queued if _all_are_queued(now)]
    no_thread = [now for now in gridlock if now["threads_waiting"] >= now["pool_in_use"] / 2]
    if len(no_thread) >= len(queued) / 4:
        text = (
            f"{mean(no_thread, 'threads_in_use'):.0f} threads were in use, and "
            f"{mean(no_thread, 'threads_waiting'):.0f} calls were waiting for a thread."
        )
        return Finding("dependency-deadlock", [text, *oldest])
    if len(gridlock) >= len(queued) / 2 and not facts.has("pool_nested"):
        return _nested_or_leaked(facts, in_use)
    return Finding("held-connection", [*_idlest_route(facts), *oldest])


def _all_are_queued(now: Moment) -> bool:
    """Whether too few requests are outside the two queues to be using the connections."""
    return now["in_flight"] - now["pool_waiting"] - now["threads_waiting"] < now["pool_in_use"] / 2


def _nested_or_leaked(facts: Facts, in_use: float) -> Finding:
    """Every request is in the queue, so the holders are there too, or else they have gone."""
    if len(facts.when(lambda now: now["pool_in_use"] > 2 * now["in_flight"] + 1)) >= 2:
        text = "At times there were far more connections checked out than requests to hold them."
        return Finding("connection-leak", [text, *phrases.oldest(facts)])
    twice = sum(
        bool(
            request.cause not in (None, "aborted")
            and steps
            and steps[POOL] > steps[DATABASE] > ERROR_PAGE_MS
        )
        for request in facts.seen.requests
        for steps in [request.steps_ms]
    )
    if twice >= in_use / 2:
        text = f"{words.count(twice, 'request')} ran SQL and also failed in the pool's queue."
        return Finding("nested-acquire", [text, *phrases.oldest(facts)])
    text = "Nearly every request in the application was in the queue, and held nothing."
    return Finding("connection-leak", [text, *phrases.oldest(facts)])


def _idlest_route(facts: Facts) -> list[str]:
    idle = [
        ((use.hold_ms - use.sql_ms) * use.acquires, route, use.hold_ms, use.sql_ms)
        for route, use in facts.seen.pool_use.items()
        if use.hold_ms is not None and use.sql_ms is not None
    ]
    if not idle:
        return []
    _, route, hold_ms, sql_ms = max(idle)
    hold, sql = words.duration(hold_ms), words.duration(sql_ms)
    return [f"{route} holds a connection for {hold}, of which {sql} is SQL."]


def _busy(facts: Facts, queued: list[Moment]) -> Finding:
    if found := database.locked(facts, queued) or database.slow(facts, least_ms=400):
        return found
    gave_up = facts.failing("client_timeout", "http_504")
    if gave_up >= 0.5 and facts.seen.ok:
        text = (
            f"Connections came back promptly, but {words.share(gave_up)} of the clients had left."
        )
        return Finding("overload", [text])
    return database.pooler(facts) or Finding("pool-too-small", phrases.oldest(facts))
