"""Rules for PgBouncer and PostgreSQL."""

from collections.abc import Iterator

from underload.diagnose import phrases
from underload.diagnose.facts import Facts, Finding, Moment, mean
from underload.report import words
from underload.steps import STEPS

DATABASE = STEPS.index("database")


def trouble(facts: Facts) -> Iterator[Finding]:
    """With no queue at the pool, it takes more to call the database a fault."""
    is_felt = not facts.steps or (facts.share("database") >= 0.5 and facts.ms("database") >= 20)
    waits = facts.when(lambda now: now["server_waiting_on_lock"] > 0)
    found = (
        (is_felt and facts.part(waits) >= 0.5 and locked(facts, waits))
        or (is_felt and pooler(facts))
        or slow(facts, least_ms=1000)
    )
    if found:
        yield Finding(found.cause, [*phrases.spent(facts, "database"), *found.evidence])


def locked(facts: Facts, moments: list[Moment]) -> Finding | None:
    waiting, active = mean(moments, "server_waiting_on_lock"), mean(moments, "server_active")
    if not waiting or waiting < active / 2:
        return None
    text = f"{words.number(waiting)} of {words.number(active)} running queries waited for a lock."
    return Finding("lock-contention", [text])


def slow(facts: Facts, least_ms: float) -> Finding | None:
    if mean(facts.moments, "pgbouncer_waiting") >= 1:
        return None  # the wait inside PgBouncer would pass for the query's own time
    by_route = {route: use.sql_ms or 0 for route, use in facts.seen.pool_use.items()}
    for route, traffic in facts.routes.items() if not by_route else ():
        # Those that failed at the pool never got as far as a query.
        reached = [
            request.steps_ms[DATABASE]
            for request in traffic.requests
            if request.steps_ms and request.steps_ms[DATABASE] and request.cause != "pool_timeout"
        ]
        by_route[route] = sum(reached) / len(reached) if reached else 0
    slowest = max(by_route, key=by_route.__getitem__, default="")
    ms = by_route.get(slowest, 0)
    # A query that computes gains nothing from more connections, so less of it is too much.
    cpu_ms = (facts.seen.postgres_cpu_s or 0) * 1000 / max(facts.seen.ok, 1)
    if ms >= least_ms or (ms >= least_ms / 4 and cpu_ms >= least_ms / 10 and facts.seen.ok):
        return Finding("slow-query", [f"The SQL of {slowest} takes {words.duration(ms)}."])
    checkout = facts.seen.oldest_checkout
    # Where nothing has finished, nothing was timed.
    is_running = not facts.seen.ok and mean(facts.moments, "pool_querying") >= 1
    if is_running and checkout and checkout.age_s * 1000 >= least_ms:
        return Finding("slow-query", phrases.oldest(facts))
    return None


def pooler(facts: Facts) -> Finding | None:
    queued = facts.when(lambda now: now["pgbouncer_waiting"] > 0)
    timed_out = facts.sign("query_wait_timeout")
    if facts.part(queued) < (0.3 if facts.failed else 0.8) and not timed_out:
        return None
    evidence = [phrases.quoted(facts, "query_wait_timeout")] if timed_out else []
    servers = mean(queued, "pgbouncer_servers")
    if queued:
        evidence.append(
            f"For {words.share(facts.part(queued))} of the time, "
            f"{mean(queued, 'pgbouncer_waiting'):.0f} clients were queued in PgBouncer."
        )
    if queued and facts.sees_states:
        if (idle := mean(queued, "server_idle")) >= 0.8 * servers:
            text = (
                f"Yet {idle:.0f} of its {servers:.0f} server connections were idle, as they are "
                "when session mode ties each to one client."
            )
            return Finding("pooler-mode", [*evidence, text])
        if (held := mean(queued, "server_idle_in_transaction")) >= 0.6 * servers:
            text = f"{held:.0f} of its {servers:.0f} server connections were idle in a transaction."
            return Finding("held-connection", [*evidence, text])
    return Finding("pooler-queue", evidence)


def idle_transactions(facts: Facts) -> Iterator[Finding]:
    """All that shows of a starved pool where there is no probe."""
    idle = facts.when(
        lambda now: now["server_idle_in_transaction"] >= max(now["server_connections"] / 2, 2)
    )
    if not facts.has("pool_in_use") and facts.part(idle) >= 0.6:
        text = (
            f"For {words.share(facts.part(idle))} of the time, "
            f"{mean(idle, 'server_idle_in_transaction'):.0f} of "
            f"{mean(idle, 'server_connections'):.0f} connections were idle in a transaction."
        )
        doubt = "A leak or a nested acquire looks the same from here. The probe tells them apart."
        yield Finding("held-connection", [text, doubt])
