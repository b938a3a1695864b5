"""A generator for loads of millions of requests."""

from array import array
from collections.abc import Iterator
from functools import lru_cache

from underload.load.generator import Attempt, Generator, quoted
from underload.record import signs

Outcome = tuple[str, int | None, str | None, str]  # route, status, cause, text


class FrugalGenerator(Generator):
    """In place of `attempts`, it keeps two times and a shared outcome for each request."""

    def __init__(self, id_prefix: str) -> None:
        super().__init__("", id_prefix)
        self.lags_s = array("d")
        self._sent_at, self._ended_at = array("d"), array("d")
        self._outcomes: list[Outcome] = []
        self._shared: dict[Outcome, Outcome] = {}

    def history(self) -> Iterator[Attempt]:
        """Every request in the order sent, without its `n`. Its text is cut to known messages."""
        for serial, (route, status, cause, text) in enumerate(self._outcomes):
            sent, ended = self._sent_at[serial], self._ended_at[serial]
            yield Attempt(f"{self.id_prefix}{serial}", route, 0, sent, ended, status, cause, text)

    def _list(self, attempt: Attempt) -> None:
        self._sent_at.append(attempt.sent)
        self._ended_at.append(0)
        self._outcomes.append((attempt.route, None, attempt.cause, ""))

    def _settle(self, attempt: Attempt, content: bytes | None) -> None:
        text = _known_messages(quoted(content)) if attempt.cause and content else ""
        outcome = (attempt.route, attempt.status, attempt.cause, text)
        serial = int(attempt.id.removeprefix(self.id_prefix))
        self._ended_at[serial] = attempt.ended
        self._outcomes[serial] = self._shared.setdefault(outcome, outcome)


_known_messages = lru_cache(maxsize=1024)(signs.excerpt)
