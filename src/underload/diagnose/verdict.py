"""Try the rules in order, and say what could not be seen."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from underload.diagnose import database, messages, phrases, pool, worker
from underload.diagnose.causes import CAUSES
from underload.diagnose.facts import Facts, Finding, mean
from underload.record.service import Measured
from underload.report import words
from underload.steps import Step

# Causes come before their effects. A late loop fills the pool, a full pool takes the threads,
# and any queue uses up descriptors.
RULES = (
    messages.conclusive,
    messages.closed_connections,
    messages.crossed_answers,
    messages.shedding,
    worker.late_loop,
    pool.leak,
    pool.starved,
    worker.no_threads,
    messages.out_of_descriptors,
    messages.dropped_at_the_door,
    messages.timeouts,
    database.trouble,
    messages.no_slots,
    database.idle_transactions,
)
# These are the mere effects of a cause that has been found, and not worth a mention.
_EXPLAINED_BY = {
    "blocked-loop": (pool.starved, database.trouble),
    "cpu-bound": (pool.starved, database.trouble),
    "heavy-payload": (pool.starved, database.trouble),
    "connection-leak": (pool.starved,),
    "shedding": (pool.starved,),
    "dependency-deadlock": (worker.no_threads,),
}
QUICK_MS = 100


@dataclass(frozen=True)
class Diagnosis:
    verdict: Literal["fault", "healthy", "cannot tell"]
    evidence: list[str]
    unseen: list[str]
    step: Step | None = None
    cause: str | None = None
    also: list[Finding] = field(default_factory=list)

    def summary(self) -> dict[str, Any]:
        cause = CAUSES.get(self.cause or "")
        return {
            "verdict": self.verdict,
            "step": self.step,
            "cause": self.cause,
            "meaning": cause and cause.meaning,
            "chapter": cause and cause.chapter,
            "evidence": self.evidence,
            "also": [finding._asdict() for finding in self.also],
            "unseen": self.unseen,
        }


def diagnose(seen: Measured) -> Diagnosis:
    facts = Facts(seen)
    unseen, failures = list(_unseen(facts)), phrases.failures(facts)
    if findings := _findings(facts):
        (cause, evidence), *also = findings
        return Diagnosis("fault", failures + evidence, unseen, CAUSES[cause].step, cause, also)

    evidence = failures + list(_overview(facts))
    if facts.sign("QueuePool limit reached") or facts.errors["pool_timeout"]:
        text = "Waits for the pool ran out, but what held its connections is not known."
        return Diagnosis("cannot tell", [*evidence, text], unseen, "pool")
    if facts.failed or not seen.ok:
        return Diagnosis("cannot tell", evidence, unseen)
    if not facts.steps:
        return Diagnosis("healthy" if seen.p99_ms < QUICK_MS else "cannot tell", evidence, unseen)
    for step, places in (
        ("connection", "a proxy, a full backlog, the network or the load generator"),
        ("routing", "middleware, a dependency or the executor of asyncio.to_thread"),
    ):
        if seen.largest_step == step and facts.ms(seen.largest_step) >= QUICK_MS:
            text = f"No queue that is watched explains that. Look at {places}."
            return Diagnosis("cannot tell", [*evidence, text], unseen, seen.largest_step)
    return Diagnosis("healthy", [*evidence, "Nothing queued for long."], unseen)


def _findings(facts: Facts) -> list[Finding]:
    found: dict[str, Finding] = {}
    for rule in RULES:
        if not any(rule in _EXPLAINED_BY.get(cause, ()) for cause in found):
            for finding in rule(facts):
                found.setdefault(finding.cause, finding)
    if "descriptor-limit" in found and facts.seen.signs.get("Too many open files"):
        found.pop("cpu-bound", None)  # asyncio logs a traceback for each accept that fails
    # A stall widens the race, but only the race turns it into errors.
    return sorted(found.values(), key=lambda finding: finding.cause != "keepalive-race")


def _overview(facts: Facts) -> Iterator[str]:
    seen = facts.seen
    if seen.sent:
        p50, p99 = words.duration(seen.p50_ms), words.duration(seen.p99_ms)
        answered = words.count(seen.ok, "request")
        yield f"{answered} succeeded. Latency was {p50} at p50 and {p99} at p99."
    else:
        yield "No request was seen."
    if seen.largest_step:
        yield from phrases.spent(facts, seen.largest_step)


def _unseen(facts: Facts) -> Iterator[str]:
    seen = facts.seen
    if not facts.has("in_flight"):
        yield "The loop, the threads, the pool and the server's exceptions: no probe was read."
    elif seen.sent and not seen.by_worker:
        yield "The requests themselves: none reached this probe with its x-request-id header."
    if not facts.has("server_connections"):
        yield "Locks and connection counts: PostgreSQL was not sampled."
    elif hidden := mean(facts.moments, "server_hidden"):
        yield (
            f"What {words.number(hidden)} connections of other roles were doing. Connect as the "
            "application's role, or as one with pg_read_all_stats."
        )
    if not facts.has("pgbouncer_clients"):
        yield "PgBouncer's queue, if there is one."
    if seen.timed_by == "server":
        yield "Anything before the application, and whether the clients waited for their answers."
    if facts.failing("http_502", "http_504") and not seen.signs:
        yield "Why the proxy answered 502 or 504: no known message was found in a log."
    if seen.steps_caveat:
        yield seen.steps_caveat
    if seen.disturbance:
        yield f"The true timings: {seen.disturbance}."
