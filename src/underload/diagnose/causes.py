"""The faults that have a name: each one's step, its meaning and the chapter that explains it."""

from typing import NamedTuple

from underload.steps import Step


class Cause(NamedTuple):
    name: str
    step: Step
    meaning: str
    chapter: str  # its page in book/, without the suffix


CAUSES = {
    cause.name: cause
    for cause in (
        Cause(
            "backlog-full",
            "connection",
            "The queue of connections that wait to be accepted has overflowed.",
            "connection/backlog",
        ),
        Cause(
            "descriptor-limit",
            "connection",
            "A worker has run out of file descriptors, so it cannot accept connections.",
            "connection/backlog",
        ),
        Cause(
            "keepalive-race",
            "connection",
            "The server closes an idle connection just as the proxy reuses it.",
            "connection/keepalive-race",
        ),
        Cause(
            "overload",
            "connection",
            "More arrives than can be served, and the work goes to clients who have left.",
            "connection/load-shedding",
        ),
        Cause(
            "shedding",
            "connection",
            "The service is at its limit, and turns the excess away.",
            "connection/load-shedding",
        ),
        Cause(
            "blocked-loop",
            "loop",
            "A blocking call holds the event loop, so every request in that worker waits.",
            "loop/blocked-loop",
        ),
        Cause(
            "cpu-bound",
            "loop",
            "Computation fills the one core that a worker's event loop can use.",
            "loop/workers",
        ),
        Cause(
            "worker-timeout",
            "loop",
            "gunicorn killed a worker whose event loop had stopped answering.",
            "loop/workers",
        ),
        Cause(
            "thread-pool",
            "routing",
            "Every thread is taken, so def handlers and dependencies queue for one.",
            "routing/thread-pool",
        ),
        Cause(
            "heavy-payload",
            "routing",
            "Validating or serialising large bodies holds the event loop.",
            "routing/heavy-payload",
        ),
        Cause(
            "dependency-deadlock",
            "routing",
            "The threads wait for connections whose holders wait for a thread.",
            "routing/dependency-deadlock",
        ),
        Cause(
            "pool-too-small",
            "pool",
            "Every connection is doing useful work, and there are too few for this traffic.",
            "pool/pool-size",
        ),
        Cause(
            "too-many-connections",
            "pool",
            "All the pools together ask for more connections than the server allows.",
            "pool/too-many-connections",
        ),
        Cause(
            "held-connection",
            "pool",
            "Requests keep their connection while they wait for something else.",
            "pool/held-connection",
        ),
        Cause(
            "pool-at-import",
            "pool",
            "Connections made in one event loop or process are being used in another.",
            "pool/pool-at-import",
        ),
        Cause(
            "connection-leak",
            "pool",
            "Requests end without giving their connection back.",
            "pool/connection-leak",
        ),
        Cause(
            "nested-acquire",
            "pool",
            "Requests that hold a connection wait for a second one.",
            "pool/nested-acquire",
        ),
        Cause(
            "pooler-mode",
            "database",
            "PgBouncer's pool_mode does not suit the way the application uses connections.",
            "database/pooler-modes",
        ),
        Cause(
            "pooler-queue",
            "database",
            "PgBouncer's server connections are all busy, so queries queue inside it.",
            "database/pooler-modes",
        ),
        Cause(
            "prepared-statements",
            "database",
            "A statement prepared on one server connection is run on another.",
            "database/prepared-statements",
        ),
        Cause(
            "slow-query",
            "database",
            "A query runs for so long that it ties up the connections.",
            "database/slow-query",
        ),
        Cause(
            "lock-contention",
            "database",
            "Queries wait for a lock that another transaction holds.",
            "database/slow-query",
        ),
        Cause(
            "dead-connections",
            "database",
            "The application uses connections that the server has closed.",
            "database/dead-connections",
        ),
    )
}
