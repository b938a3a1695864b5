"""Each open request takes a descriptor, and the usual limit is 1,024."""

import math
import resource
from collections.abc import Sequence
from contextlib import suppress

from underload.errors import UnderloadError
from underload.load.flow import Flow

USUAL = 16384
SPARE = 64  # for the event loop, the samplers and the logs


def allow_many_sockets(wanted: int = USUAL) -> int:
    """Raise this process's limit as far toward `wanted` as the system allows, and return it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return wanted
    limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    while limit > soft:
        with suppress(ValueError, OSError):  # macOS has a ceiling below its hard limit
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
            return limit
        limit -= 1024
    return soft


def make_room(flows: Sequence[Flow]) -> None:
    """Refuse clients that cannot all connect. What a rate needs depends on the answers."""
    clients = sum(flow.clients for flow in flows)
    # A client opens its next connection a moment before its last one is closed.
    needed = SPARE + clients + sum(flow.clients for flow in flows if not flow.keepalive)
    at_worst = SPARE + 2 * clients + sum(math.ceil(2 * flow.rate * flow.timeout) for flow in flows)
    if (limit := allow_many_sockets(at_worst)) < needed:
        raise UnderloadError(
            f"{clients:,} clients need {needed:,} open files, and the hard limit here is "
            f"{limit:,} (`ulimit -Hn`). Raise that limit, or use fewer clients."
        )


def ran_out() -> UnderloadError:
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return UnderloadError(
        f"The load was stopped, because its unanswered requests reached the limit of {limit:,} "
        "open files (`ulimit -Hn`). Raise that limit, or lower the load or its timeout."
    )
