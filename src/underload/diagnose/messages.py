"""Rules for faults that announce themselves, in an error or in a log."""

from collections.abc import Iterator

from underload.diagnose import phrases
from underload.diagnose.facts import Facts, Finding
from underload.report import words

_CONCLUSIVE = {
    "too many connections": "too-many-connections",
    "max_client_conn": "too-many-connections",
    "prepared statement does not exist, or already exists": "prepared-statements",
    "not allowed in statement pooling mode": "pooler-mode",
    "attached to a different loop": "pool-at-import",
    "idle-in-transaction timeout": "held-connection",
    "WORKER TIMEOUT": "worker-timeout",
    "Resource temporarily unavailable while connecting to upstream": "backlog-full",
    "timed out while connecting to upstream": "backlog-full",
}
_RESET = "upstream reset or closed the connection"


def conclusive(facts: Facts) -> Iterator[Finding]:
    for sign, cause in _CONCLUSIVE.items():
        if facts.sign(sign):
            evidence = [phrases.quoted(facts, sign)]
            if cause == "too-many-connections" and facts.has("server_connections"):
                peak = facts.seen.peak("server_connections")
                evidence.append(f"PostgreSQL held up to {peak:.0f} connections to this database.")
            yield Finding(cause, evidence)


def no_slots(facts: Facts) -> Iterator[Finding]:
    if full := facts.when(lambda now: now["server_slots_free"] <= 0):
        text = f"PostgreSQL had no slot for an ordinary role in {words.count(len(full), 'sample')}."
        yield Finding("too-many-connections", [text])


def closed_connections(facts: Facts) -> Iterator[Finding]:
    # PgBouncer hangs up on a client that has queued too long, and the driver sees only that.
    queued = facts.part(facts.when(lambda now: now["pgbouncer_waiting"] > 0)) >= 0.5
    if facts.sign("connection is closed") and not queued and not facts.sign("query_wait_timeout"):
        yield Finding("dead-connections", [phrases.quoted(facts, "connection is closed")])


def crossed_answers(facts: Facts) -> Iterator[Finding]:
    """Two users of one connection each read what was meant for the other."""
    if facts.sign("another operation is in progress"):
        advice = "Tasks that share one connection or session get the same error."
        yield Finding(
            "pool-at-import", [phrases.quoted(facts, "another operation is in progress"), advice]
        )
    elif facts.errors["wrong_body"] and facts.ms("database") and len(facts.seen.by_worker) > 1:
        evidence = ["Several workers gave wrong answers with a status of success."]
        pooled = facts.has("pgbouncer_clients")
        yield Finding("prepared-statements" if pooled else "pool-at-import", evidence)


def out_of_descriptors(facts: Facts) -> Iterator[Finding]:
    # asyncio pauses and accepts later, so this need not fail any request.
    if seen := facts.seen.signs.get("Too many open files"):
        text = f"“Too many open files” was seen {words.count(seen, 'time')}."
        yield Finding("descriptor-limit", [text])


def dropped_at_the_door(facts: Facts) -> Iterator[Finding]:
    """502s that no worker saw. uvloop drops what it cannot accept, at once and in bulk."""
    dropped = facts.seen.with_cause("http_502")
    if not (dropped.sent and facts.sign(_RESET)) or dropped.by_worker:
        return
    if facts.sign("WORKER TIMEOUT"):
        return
    evidence = [
        phrases.quoted(facts, _RESET),
        f"{words.count(dropped.sent, 'request')} got a 502, after {words.duration(dropped.p50_ms)} "
        "at p50" + (", and none of them reached the application." if facts.steps else "."),
    ]
    in_bulk = facts.failing("http_502") >= 0.1 and dropped.share("loop") < 0.5
    yield Finding("descriptor-limit" if in_bulk else "keepalive-race", evidence)


def timeouts(facts: Facts) -> Iterator[Finding]:
    """PostgreSQL's own limits. A few in a hundred requests, so that a stray one is no verdict."""
    for sign in ("lock timeout, or deadlock", "statement timeout"):
        if facts.sign(sign) > facts.seen.sent / 50:
            locked = sign != "statement timeout" or facts.when(
                lambda now: now["server_waiting_on_lock"] > now["server_active"] / 2
            )
            cause = "lock-contention" if locked else "slow-query"
            yield Finding(cause, [phrases.quoted(facts, sign)])


def shedding(facts: Facts) -> Iterator[Finding]:
    refused = ("http_503", "http_429")
    if facts.failing(*refused) >= 0.05 and facts.seen.ok:
        traffic = facts.seen.with_cause(max(refused, key=facts.errors.__getitem__))
        served_ms = facts.seen.with_cause(None).p50_ms
        # uvicorn's own limit answers without calling the application.
        if traffic.p50_ms < served_ms / 2 or (facts.steps and not traffic.by_worker):
            refusal, answer = words.duration(traffic.p50_ms), words.duration(served_ms)
            yield Finding("shedding", [f"At p50 a refusal took {refusal}, and an answer {answer}."])
