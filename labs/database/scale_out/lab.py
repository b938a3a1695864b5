import sys

from shop.routes import PRODUCT
from underload.lab import Expect, Lab, Results, Variant

REFUSED = "TooManyConnectionsError"
ON_LINUX = sys.platform == "linux"
CONNECTED, READ, SORTING = range(3)


def memory(run: Results, stage: int, kind: str) -> float:
    return float(run["backends"].notes["memory"][stage][kind])


# Other systems do not tell a process's own memory from what it shares.
PRIVATE_MEMORY = [
    Expect(
        "A new backend's own memory is a small part of its RSS",
        lambda run: memory(run, CONNECTED, "USS") / memory(run, CONNECTED, "RSS"),
        at_most=0.3,
    ),
    Expect(
        "Reading the table adds almost nothing to its own memory, in MiB",
        lambda run: memory(run, READ, "USS") - memory(run, CONNECTED, "USS"),
        at_most=3,
    ),
    Expect(
        "Sorting it adds the whole table, in MiB",
        lambda run: memory(run, SORTING, "USS") - memory(run, READ, "USS"),
        at_least=15,
    ),
]

LAB = Lab(
    title="A second replica overruns the database",
    order=1,
    core=True,
    settings={
        "code": "broken.py",
        "postgres.max_connections": 100,
        "nginx": True,
        "replicas": 1,
        "server": "gunicorn",
        "gunicorn.workers": 4,
        "gunicorn.preload": True,  # one import for each replica, so twelve workers start quickly
        "gunicorn.reuse_port": ON_LINUX,  # Linux then deals requests evenly among the workers
        "app.pool_size": 20,
        "load.rate": 100,
        "load.duration": 3,
        "load.timeout": 10,
    },
    routes=[PRODUCT],
    variants=[
        Variant("one", "one replica", script="stall"),
        Variant("two", "two replicas", {"replicas": 2}, role="before", script="stall"),
        Variant("three", "three replicas", {"replicas": 3}, script="stall"),
        Variant(
            "pooler",
            "three, through PgBouncer",
            {
                "code": "fixed.py",
                "pgbouncer": True,
                "pgbouncer.pool_mode": "transaction",
                "pgbouncer.default_pool_size": 20,
            },
            script="stall",
        ),
        Variant(
            "fixed",
            "PgBouncer, with room for all",
            {"pgbouncer.max_client_conn": 500},
            role="after",
            script="stall",
        ),
        Variant(
            "backends",
            "what a backend weighs",
            {"sql": "history.sql", "gunicorn.workers": 1},
            based_on="one",
            script="weigh_backends",
        ),
    ],
    piles_up_at="database",
    expectations=[
        Expect("One replica rides out the stall", lambda run: run["one"].failed, equals=0),
        Expect(
            "With two, PostgreSQL refuses about a hundred requests",
            lambda run: run["two"].errors[REFUSED],
            at_least=40,
            at_most=150,
        ),
        Expect(
            "It says that it has no slot",
            lambda run: run["two"].error_text[REFUSED],
            matches="remaining connection slots are reserved|too many clients already",
        ),
        Expect(
            "Afterwards the slots are still taken, by idle connections",
            lambda run: run["two"].notes["left idle"],
            at_least=85,
        ),
        Expect(
            "A third replica is refused as well",
            lambda run: run["three"].errors[REFUSED],
            at_least=40,
        ),
        Expect(
            "PgBouncer has a limit of its own",
            lambda run: run["pooler"].error_text["ProtocolViolationError"],
            matches=r"no more connections allowed \(max_client_conn\)",
        ),
        Expect(
            "With that raised, three replicas fail nothing",
            lambda run: run["fixed"].failed,
            equals=0,
        ),
        Expect(
            "They use at most 25 server connections",
            lambda run: run["fixed"].peak("server_connections"),
            at_most=25,
        ),
        Expect(
            "The surplus waits in PgBouncer",
            lambda run: run["fixed"].peak("pgbouncer_waiting"),
            at_least=100,
        ),
        Expect(
            "The wait is much the same as with one replica: the ratio of the means",
            lambda run: run["fixed"].mean_ms / run["one"].mean_ms,
            at_most=1.6,
        ),
        Expect(
            "Reading a cached table adds it to a backend's RSS, in MiB",
            lambda run: memory(run, READ, "RSS") - memory(run, CONNECTED, "RSS"),
            at_least=15,
        ),
        *(PRIVATE_MEMORY if ON_LINUX else []),
    ],
    hints=(
        "The traffic is the same with one replica as with two. What is not?",
        "A stall fills every pool at once: replicas × workers × pool_size connections.",
        "Put one pool in front of PostgreSQL, and let it accept all of the workers' connections.",
    ),
)
