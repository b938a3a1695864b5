"""Do the answers come from the database as it is now?"""

import hashlib
import json
import math
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from underload.learn.guards.base import Guard, all_but
from underload.record import Check

if TYPE_CHECKING:
    from underload.learn.trial import Trial
    from underload.load.generator import Attempt
    from underload.observe.database import Connection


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
        # A lab may lock the table, or make commits wait for a standby. Neither may hang the grader.
        options = quote("-c lock_timeout=200 -c synchronous_commit=local")
        url += f"?application_name=grader&options={options}"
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
