"""What to send (a route) and how hard (a flow)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from underload.errors import UnderloadError

# The least and the most of each number in a flow.
LIMITS = {
    "clients": (0, 5_000),
    "rate": (0, 20_000),
    "requests": (0, 1_000_000),
    "duration": (0.01, 300),
    "timeout": (0.001, 120),
    **dict.fromkeys(("start", "ramp", "pause", "backoff", "abort_after"), (0, 300)),
}


@dataclass(frozen=True)
class Route:
    """A kind of request. Its requests are numbered from 1, and the number is `n` below."""

    name: str
    path: str  # may hold {n}
    check: Callable[[int, Any], bool]  # is this the right body for request n?
    method: str = "GET"
    body: Callable[[int], Any] | None = None  # sent as JSON; bytes are sent as they are
    cycle: int | None = None  # n starts again from 1 after this many
    raw: bool = False  # give `check` the bytes, not parsed JSON
    headers: Mapping[str, str] = field(default_factory=dict, hash=False)  # names in lower case


@dataclass(frozen=True)
class Flow:
    """One route's traffic. Times are in seconds."""

    route: Route
    duration: float  # nothing is due later than this after the load began
    timeout: float
    clients: int = 0  # closed loop: each sends its next request when the last has ended
    rate: float = 0  # open loop: requests a second, whatever happens to them
    requests: int = 0  # stop after this many; 0 for no limit
    start: float = 0
    ramp: float = 0  # clients join evenly over this long
    pause: float = 0  # a client's rest after each request
    backoff: float = 0  # and its extra rest after a failure
    abort_after: float = 0  # hang up on purpose after this long; 0 for never
    keepalive: bool = True

    def __post_init__(self) -> None:
        for name, (least, most) in LIMITS.items():
            if not least <= (value := getattr(self, name)) <= most:
                raise UnderloadError(f"{name} must be from {least:,} to {most:,}, not {value:,}.")
        if self.clients and self.rate:
            raise UnderloadError(f"The route {self.route.name} has both clients and a rate.")
