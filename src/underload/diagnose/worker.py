"""Rules for a worker's own queues: the event loop and the threads."""

from collections.abc import Iterator

from underload.diagnose import phrases
from underload.diagnose.facts import Facts, Finding, mean
from underload.report import words

COMPUTING = 0.4  # the CPU share of a late loop above which it is at work, not asleep
NOTICEABLE_MS = 10
LARGE_BODY_MS = 20


def late_loop(facts: Facts) -> Iterator[Finding]:
    cpu = facts.seen.late_loop_cpu
    if cpu is None or not facts.has("loop_lag_ms"):
        return
    lag_ms = mean(facts.moments, "loop_lag_ms")
    postgres_cores = (facts.seen.postgres_cpu_s or 0) * 10 / len(facts.moments)
    if postgres_cores >= 0.8 and lag_ms < 150:
        return  # on shared cores, a busy PostgreSQL makes the loop late without any fault there
    waited_ms = facts.ms("loop") if facts.share("loop") >= 0.4 else 0
    # uvloop accepts one connection a turn, so the queue for a slow loop forms in the backlog.
    always_late = facts.part(facts.when(lambda now: now["loop_lag_ms"] >= 5)) >= 0.8
    in_backlog = not waited_ms and always_late and facts.share("connection") >= 0.4
    peak = words.duration(facts.seen.peak("loop_lag_ms"))
    evidence = [
        f"The event loop ran {words.duration(lag_ms)} late on average, and {peak} at worst.",
        *(phrases.spent(facts, "loop") if waited_ms else ()),
        *(phrases.spent(facts, "connection") if in_backlog else ()),
    ]
    if in_backlog:
        waited_ms = facts.ms("connection")
    if cpu < COMPUTING:
        if waited_ms >= NOTICEABLE_MS or lag_ms >= 30:
            idle = f"Meanwhile the worker used {words.share(cpu)} of a core, so it was waiting."
            yield Finding("blocked-loop", [*evidence, idle])
        return
    evidence.append(f"Meanwhile the worker used {words.share(cpu)} of a core, so it was computing.")
    if lag_ms >= NOTICEABLE_MS and (payload := _payload(facts)):
        yield Finding("heavy-payload", [*evidence, payload])
    # Short bursts of computation are part of any service. Without a client's clock, the wait
    # to be accepted is unseen, and only the lag shows it.
    elif waited_ms >= 50 or lag_ms >= (50 if facts.seen.timed_by == "server" else 120):
        yield Finding("cpu-bound", evidence)


def _payload(facts: Facts) -> str | None:
    """Find a route whose own time lies before and after its handler, and is not a query's."""
    span_ms = len(facts.moments) * 100
    querying = "server_active" if facts.sees_states else "pool_querying"
    sql_ms = (mean(facts.moments, querying) + mean(facts.moments, "pgbouncer_waiting")) * span_ms
    # Serialising is done on the loop, so it cannot add up to much more than the loop's lag.
    most_ms = 2 * sum(facts.seen.gauge("loop_lag_ms")) * max(len(facts.seen.by_worker), 1)
    queued_for_threads = facts.when(lambda now: now["threads_waiting"] > 0)
    for name, traffic in facts.routes.items():
        if not (steps := traffic.steps_ms):
            continue
        edges_ms = 0 if queued_for_threads else steps["routing"]
        edges_ms += max(steps["database"] - sql_ms / traffic.sent, 0)
        if max(LARGE_BODY_MS, steps["other"]) <= edges_ms <= most_ms / traffic.sent:
            return (
                f"A request to {name} spends {words.duration(edges_ms)} being validated and "
                f"serialised, and {words.duration(steps['other'])} in its handler."
            )
    return None


def no_threads(facts: Facts) -> Iterator[Finding]:
    queued = facts.when(lambda now: now["threads_waiting"] > 0)
    waiting = mean(queued, "threads_waiting")
    costly = facts.share("routing") >= 0.15 and facts.ms("routing") >= NOTICEABLE_MS
    if facts.part(queued) >= 0.2 and (costly or not facts.steps):
        yield Finding(
            "thread-pool",
            [
                f"For {words.share(facts.part(queued))} of the time, "
                f"{mean(queued, 'threads_in_use'):.0f} threads were in use and {waiting:.0f} "
                "calls were waiting for one.",
                *phrases.spent(facts, "routing"),
            ],
        )
