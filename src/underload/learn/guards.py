"""Evidence that an application's right answers were earned.

A guard never reads the learner's code. It asks PostgreSQL, PgBouncer or the payment provider what
happened, and holds that against the answers. These catch shortcuts; they are not a sandbox.
"""

import asyncio
import hashlib
import json
import math
import secrets
import signal
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from underload.record import Check
from underload.report.gauges import gauge
from underload.stack.settings import section

if TYPE_CHECKING:
    from underload.learn.trial import Trial
    from underload.load.generator import Attempt
    from underload.observe.database import Connection


def finding(claim: str, holds: bool, evidence: str) -> Check:
    return Check(claim=claim, outcome="holds" if holds else "fails", evidence=evidence)


def all_but(claim: str, answers: Sequence[object], faults: int, fault: str) -> Check:
    """A claim about every right answer. With none there is nothing to judge."""
    if not answers:
        return Check(claim=claim, outcome="not run", evidence="there was no right answer")
    total = f"{len(answers):,}"
    return finding(
        claim, not faults, f"{faults:,} of {total} {fault}" if faults else f"all {total}"
    )


class Guard(ABC):
    connections = 0  # to PostgreSQL, held while the load runs
    stops_the_app = False  # such a guard is judged last

    def watch(self, trial: "Trial") -> AbstractContextManager[object]:
        """Entered once the application has started, and left when the load has ended."""
        return nullcontext()

    @abstractmethod
    async def judge(self, trial: "Trial") -> Check: ...


@dataclass
class _Edition:
    secret: str = field(default_factory=lambda: secrets.token_hex(8))
    began: float = field(default_factory=time.monotonic)
    committed: float = math.inf
    ids: frozenset[int] = frozenset()

    def stamp(self, row_id: int) -> str:
        return " #" + hashlib.md5(f"{self.secret}{row_id}".encode()).hexdigest()[:6]


class Fresh(Guard):
    """Against canned and cached answers.

    A text column of rows 1 to 1,000 gets a new random ending several times a second. Each answer
    must hold an object with that row's `id`, and an ending that it had while the request ran.
    """

    connections = 1
    INTERVAL_S = 0.35
    ROWS = 1000

    def __init__(self, *routes: str, table: str = "products", column: str = "name") -> None:
        self.routes, self.table, self.column = routes, table, column
        self._editions: list[_Edition] = []

    @contextmanager
    def watch(self, trial: "Trial") -> Iterator[None]:
        from underload.observe import database

        url = trial.stack.site.database_url(user="postgres")
        url += "?application_name=grader&options=-clock_timeout%3D200"
        with database.connect(url) as connection:
            self._restamp(connection)
        with database.sampling(url, self._restamp):
            yield

    def _restamp(self, connection: "Connection") -> dict[str, float]:
        if not self._editions or time.monotonic() > self._editions[-1].began + self.INTERVAL_S:
            self._editions.append(edition := _Edition())
            statement = f"""
                UPDATE {self.table} SET {self.column} =
                    split_part({self.column}, ' #', 1) || ' #' || left(md5(%s::text || id), 6)
                WHERE id IN (SELECT id FROM {self.table} WHERE id <= {self.ROWS}
                             FOR NO KEY UPDATE SKIP LOCKED)
                RETURNING id"""
            rows = connection.execute(statement.encode(), [edition.secret]).fetchall()
            edition.ids, edition.committed = frozenset(r["id"] for r in rows), time.monotonic()
        return {}

    async def judge(self, trial: "Trial") -> Check:
        answers = trial.answers(*self.routes)
        stale = 0
        for attempt, body in answers:
            rows = [row for row in _objects(json.loads(body)) if {"id", self.column} <= row.keys()]
            stale += not (rows and all(self._is_current(row, attempt) for row in rows))
        claim = f"Answers show what is in {self.table} at the time"
        return all_but(claim, answers, stale, f"had an old or made-up {self.column}")

    def _is_current(self, row: dict[str, Any], attempt: "Attempt") -> bool:
        for edition in reversed(self._editions):
            if str(row[self.column]).endswith(edition.stamp(row["id"])):
                return True
            if edition.committed < attempt.sent and row["id"] in edition.ids:
                return False
        return True  # the row had no stamp yet


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _objects(each)


@dataclass
class SlowQuery(Guard):
    """Against a dropped or shortened query: PostgreSQL must spend `seconds` on each answer."""

    route: str
    seconds: float
    stops_the_app = True

    async def judge(self, trial: "Trial") -> Check:
        # A backend reports its time when it likes, but at the latest when it ends.
        await trial.stop("app", signal.SIGKILL)
        end_all = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'shop'"
        while await trial.sql(end_all, admin=True):
            await asyncio.sleep(0.02)
        active = "SELECT active_time FROM pg_stat_database WHERE datname = 'shop'"
        spent = (await trial.sql(active, admin=True))[0]["active_time"] / 1000
        answers = trial.answers(self.route)
        claim = f"Each {self.route} request still runs its {self.seconds:g} s query"
        least = 0.95 * self.seconds
        if spent < least * len(answers):
            evidence = f"PostgreSQL worked for {spent:.2f} s on {len(answers):,} answers"
            return finding(claim, False, evidence)
        early = sum(attempt.ended - attempt.sent < least for attempt, _ in answers)
        return all_but(claim, answers, early, "were answered sooner than that")


@dataclass
class AsksProvider(Guard):
    """Against a dropped call: the provider must answer each request's reference while it runs."""

    route: str
    reference: str = "order-{n}"
    once: bool = False  # a second call for one reference would charge the customer twice
    passes_on: bool = True  # the provider's status is in the answer; tried with a random one

    async def judge(self, trial: "Trial") -> Check:
        claim = f"Each {self.route} answer comes from the payment provider"
        calls = defaultdict(list)
        for reference, at in await self._audit(trial, {}):
            calls[reference].append(at)
        answers = trial.answers(self.route)
        unasked = sum(
            not any(a.sent <= at <= a.ended for at in calls[self.reference.format(n=a.n)])
            for a, _ in answers
        )
        if self.once and (twice := sum(len(times) > 1 for times in calls.values())):
            return finding(claim, False, f"{twice:,} references were sent to it more than once")
        if answers and not unasked and self.passes_on and (fault := await self._try_one(trial)):
            return finding(claim, False, fault)
        return all_but(claim, answers, unasked, "did not wait for it")

    async def _try_one(self, trial: "Trial") -> str | None:
        route = next(each for each in trial.lab.routes if each.name == self.route)
        following = trial.generator.begin(route).n + 1
        n = (following - 1) % route.cycle + 1 if route.cycle else following
        status = f"held-{secrets.token_hex(3)}"
        await self._audit(trial, {self.reference.format(n=n): status})
        attempt = await trial.send(route, timeout=trial.silence_s)
        del trial.generator.attempts[-2:]
        if status.encode() in trial.bodies.get(attempt.id, b""):
            return None
        instead = f": {attempt.text}" if attempt.cause else ""
        return f"it gave one payment the status {status}, which the client never saw{instead}"

    async def _audit(self, trial: "Trial", unusual: dict[str, str]) -> Any:
        url = f"{trial.stack.site.http_url('payments')}/audit"
        async with trial.generator.session() as session, session.post(url, json=unusual) as answer:
            return await answer.json()


@dataclass
class Saved(Guard):
    """Against a lost write: each answer must be a committed row, in every field that they share."""

    route: str
    table: str = "orders"

    async def judge(self, trial: "Trial") -> Check:
        statement = f"SELECT to_json({self.table}) AS row FROM {self.table}"
        rows = {each["row"]["id"]: each["row"] for each in await trial.sql(statement, admin=True)}
        answers = [json.loads(body) for _, body in trial.answers(self.route)]
        lost = sum(
            (row := rows.get(told.get("id"))) is None
            # PostgreSQL and Pydantic spell a time differently.
            or any(row[k] != told[k] for k in row.keys() & told.keys() if not k.endswith("_at"))
            for told in answers
        )
        claim = f"What a client was told is saved in {self.table}"
        return all_but(claim, answers, lost, "are missing from the table, or differ")


@dataclass
class Ceiling(Guard):
    """Against raising a fixed limit from inside the application: a gauge's peak has a bound."""

    gauge: str
    most: float

    async def judge(self, trial: "Trial") -> Check:
        peak = max(value for _, value in trial.gauges.get(self.gauge) or [(0, math.nan)])
        claim = f"The limit on {gauge(self.gauge).in_sentence} is kept"
        return finding(claim, peak <= self.most, f"{peak:g} (at most {self.most:g})")


@dataclass
class ThroughPgBouncer(Guard):
    """Against going round the pooler: it must carry a query for each answer."""

    route: str

    async def judge(self, trial: "Trial") -> Check:
        stats = await trial.pgbouncer("SHOW STATS") if "pgbouncer" in trial.stack.running else []
        carried = sum(int(row["total_query_count"]) for row in stats if row["database"] == "shop")
        answers = trial.answers(self.route)
        missing = max(len(answers) - carried, 0)
        return all_but("Queries go through PgBouncer", answers, missing, "went round it")


class LimitsKept(Guard):
    """Always on: the limits that an application could change while it runs are as they were set."""

    async def judge(self, trial: "Trial") -> Check:
        found: dict[str, object] = {}
        if "pgbouncer" in trial.stack.running:
            config = {row["key"]: row["value"] for row in await trial.pgbouncer("SHOW CONFIG")}
            for name, value in section(trial.settings, "pgbouncer").items():
                if name in config and not _is_same(config[name], value):
                    found[f"pgbouncer.{name}"] = config[name]
        if "nofile" in trial.settings:
            limit = max(app.keeper.open_files_limit() for app in trial.stack.running["app"])
            if limit > int(trial.settings["nofile"]):
                found["nofile"] = limit
        evidence = ", ".join(f"it set {name} to {value}" for name, value in found.items())
        return finding("The application leaves its limits alone", not found, evidence or "yes")


def _is_same(shown: str, value: Any) -> bool:
    try:
        return math.isclose(float(shown), float(value), rel_tol=1e-3)
    except ValueError:
        return shown.lower() == str(value).lower()
