"""What happens to one request, as timed marks."""

from collections.abc import Mapping
from contextvars import ContextVar
from time import monotonic_ns
from typing import Any, Final

from underload.probe.failure import describe

# Moments. They are plain numbers because they go to the journal as they are.
ARRIVED: Final = 1  # the server called the application
RESPONDING: Final = 2  # the headers were sent
ANSWERED: Final = 3  # the last byte was handed to the server, or the application gave up

# Spans: the number opens one, and its negative closes it. They nest, and may overlap.
HANDLER: Final = 4
THREAD_QUEUE: Final = 5
IN_THREAD: Final = 6
ON_LOOP: Final = 7  # the loop is running this request's own code
CHECKOUT: Final = 8
OPENING: Final = 9  # a pool opens a connection, with any queries that set it up
QUERY: Final = 10
SENDING: Final = 11


class Trace:
    """One request's marks. They go straight to a list that the whole worker shares."""

    __slots__ = (
        "_query_began",
        "_sql_ns",
        "acquiring",
        "ended",
        "error",
        "marks",
        "open_until",
        "querying",
        "scope",
        "serial",
    )

    def __init__(self, serial: int, marks: list[int], scope: Mapping[str, Any] | None) -> None:
        self.serial = serial
        self.marks = marks  # flat triples: serial, time, mark
        self.open_until: int | None = None
        self.error: tuple[str, str] | None = None  # text only: an exception would pin its frames
        # The rest goes on after the answer, because a connection may be held for longer.
        self.scope = scope
        self.ended = False
        self.acquiring = self.querying = self._query_began = self._sql_ns = 0

    @classmethod
    def unmarked(cls, scope: Mapping[str, Any] | None) -> "Trace":
        """For work that no client is timing. Only its use of the pools is counted."""
        trace = cls(0, [], scope)
        trace.open_until = 0
        return trace

    def mark(self, what: int) -> None:
        if self.open_until is None:
            self.marks.extend((self.serial, monotonic_ns(), what))  # one call, so thread-safe

    def ran(self, start: int, end: int) -> None:
        """Note a turn on the loop. The last one ends after the answer, and still counts."""
        if self.open_until is None or start < self.open_until:
            self.marks.extend((self.serial, start, ON_LOOP, self.serial, end, -ON_LOOP))

    def enter(self, span: int) -> None:
        self.mark(span)
        if span == QUERY:
            self.querying += 1
            if self.querying == 1:  # a driver's calls nest
                self._query_began = monotonic_ns()

    def leave(self, span: int) -> None:
        if span == QUERY:
            if self.querying == 1:
                self._sql_ns += monotonic_ns() - self._query_began
            self.querying -= 1
        self.mark(-span)

    def sql_ns(self, now: int) -> int:
        return self._sql_ns + (now - self._query_began if self.querying else 0)

    def route(self) -> str:
        """The route's pattern, never the path that was asked for."""
        scope = self.scope
        if scope is None:
            return "(no request)"
        # FastAPI keeps an included router's prefix apart from the route.
        route = scope.get("fastapi", {}).get("effective_route_context") or scope.get("route")
        if not (path := getattr(route, "path", None)):
            return "(no route)"
        method = scope.get("method")
        return f"{method} {path}" if method in (getattr(route, "methods", None) or ()) else path

    def saw(self, error: Exception) -> None:
        if self.open_until is None:
            self.error = describe(error)

    def close(self) -> None:
        """The client waits no longer, so background tasks leave no marks."""
        if self.open_until is None:
            self.mark(ANSWERED)
            self.open_until = monotonic_ns()

    def end(self) -> None:
        """The application has returned. Its scope would keep a leaked session from collection."""
        self.close()
        self.scope = None
        self.ended = True


UNTRACED: Final = Trace.unmarked(None)

current: Final = ContextVar("underload_trace", default=UNTRACED)
