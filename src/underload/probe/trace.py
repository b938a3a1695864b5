"""What happens to one request, as timed marks."""

from contextvars import ContextVar
from time import monotonic_ns
from typing import Final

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

    __slots__ = ("error", "marks", "open_until", "serial")

    def __init__(self, serial: int, marks: list[int]) -> None:
        self.serial = serial
        self.marks = marks  # flat triples: serial, time, mark
        self.open_until: int | None = None
        self.error: tuple[str, str] | None = None  # text only: an exception would pin its frames

    def mark(self, what: int) -> None:
        if self.open_until is None:
            self.marks.extend((self.serial, monotonic_ns(), what))  # one call, so thread-safe

    def ran(self, start: int, end: int) -> None:
        """Note a turn on the loop. The last one ends after the answer, and still counts."""
        if self.open_until is None or start < self.open_until:
            self.marks.extend((self.serial, start, ON_LOOP, self.serial, end, -ON_LOOP))

    def saw(self, error: Exception) -> None:
        if self.open_until is None:
            self.error = describe(error)

    def close(self) -> None:
        """The client waits no longer, so background tasks leave no marks."""
        if self.open_until is None:
            self.mark(ANSWERED)
            self.open_until = monotonic_ns()


UNTRACED: Final = Trace(0, [])
UNTRACED.open_until = 0

current: Final = ContextVar("underload_trace", default=UNTRACED)
