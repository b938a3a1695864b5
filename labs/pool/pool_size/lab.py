from statistics import median

from shop.routes import PRODUCT, PRODUCTS
from underload.lab import Expect, Lab, Results, Route, Variant, sweep

RANK = Route(
    "rank",
    "/products/{n}/rank",
    lambda n, body: body == {"id": n, "rank": PRODUCTS + 1 - n},
    cycle=PRODUCTS,
)

SLEEPING_SIZES = (5, 10, 25, 40)
WORKING_SIZES = (1, 2, 4, 8, 16, 32)
SETTLED_S = 1.4  # by now the crowd has arrived, and only waits


def against_littles_law(run: Results, size: int) -> float:
    """Answers a second once the first queries have ended, over size ÷ hold time."""
    point = run[f"sleeping-{size}"]
    return point.goodput_between(0.5, 1) / (size / float(point.settings["app.query_seconds"]))


def late_share_served(run: Results, variant: str) -> float:
    late = run[variant].between(1.25, 2)
    return late.ok / late.sent


def settled(run: Results, gauge: str) -> float:
    return median(run["crowd"].gauge(gauge, SETTLED_S) or [float("nan")])


def gain_beyond_the_cores(run: Results) -> float:
    cores, most = run["working-1"].notes["cores"], WORKING_SIZES[-1]
    enough = next((size for size in WORKING_SIZES if size >= 2 * cores), most)
    return run[f"working-{most}"].goodput / run[f"working-{enough}"].goodput


def held_ms(run: Results, size: int) -> float:
    """A connection is also held while its reply waits for a worker that is short of CPU."""
    steps = run[f"working-{size}"].steps_ms or {}
    return steps["database"] + steps["loop"]


def slowdown_against_sharing(run: Results) -> float:
    sharing = max(32 / int(run["working-1"].notes["cores"]), 1)
    return held_ms(run, 32) / held_ms(run, 1) / sharing


LAB = Lab(
    title="The default pool serves 60 requests a second, and 100 arrive",
    order=1,
    core=True,
    seed="sales.sql",
    settings={
        "code": "broken.py",
        "app.query_seconds": 0.25,
        "app.pool_timeout": 0.5,
        "product.rate": 100,
        "product.keepalive": False,  # uvicorn closes a connection after an unhandled error
        "load.duration": 2,
        "load.timeout": 1,
    },
    routes=[PRODUCT, RANK],
    variants=[
        Variant("broken", "SQLAlchemy's default pool", role="before", script="ask_postgres"),
        Variant("fixed", "a pool sized for the load", {"code": "fixed.py"}, role="after"),
        Variant("asyncpg", "asyncpg's pool", {"code": "with_asyncpg.py", "app.pool_size": 15}),
        Variant("databases", "the databases package", {"code": "with_databases.py"}),
        Variant(
            "crowd",
            "a thousand clients, and a long timeout",
            {
                "app.pool_timeout": 30,
                "product.rate": None,
                "product.clients": 1000,
                "load.ramp": 0.4,
                "load.timeout": 30,
                "load.drain": 0,
            },
            based_on="broken",
        ),
        *sweep(
            Variant(
                "sleeping",
                "a query that sleeps",
                {"load.duration": 1, "load.drain": 0.05},
                based_on="asyncpg",
            ),
            "app.pool_size",
            SLEEPING_SIZES,
        ),
        *sweep(
            Variant(
                "working",
                "a query that needs a core",
                {
                    "code": "real_query.py",
                    "product.rate": None,
                    "rank.clients": 32,
                    "load.warmup": 0.02,  # a connection's first query also loads its caches
                    "load.duration": 10,  # at most: the script sends a fixed number
                    "load.timeout": 10,
                },
                based_on="asyncpg",
                script="work_through_a_batch",
            ),
            "app.pool_size",
            WORKING_SIZES,
        ),
    ],
    piles_up_at="pool",
    expectations=[
        Expect(
            "Requests time out in the default pool",
            lambda run: run["broken"].errors["pool_timeout"],
            at_least=25,
        ),
        Expect(
            "The error gives the pool's limit",
            lambda run: run["broken"].error_text["pool_timeout"],
            matches="QueuePool limit of size 5 overflow 10 reached",
        ),
        Expect(
            "The pool stops at 5 + 10 connections in use",
            lambda run: run["broken"].peak("pool_in_use"),
            equals=15,
        ),
        Expect("Sized for the load, nothing fails", lambda run: run["fixed"].failed, equals=0),
        Expect(
            "And a request takes about as long as its query: p50 in ms",
            lambda run: run["fixed"].p50_ms,
            at_least=250,
            at_most=375,
        ),
        Expect(
            "With a timeout, a good share of the last requests is still served",
            lambda run: late_share_served(run, "broken"),
            at_least=0.3,
        ),
        Expect(
            "asyncpg raises nothing: the only error is the clients' own timeout",
            lambda run: list(run["asyncpg"].errors),
            equals=["client_timeout"],
        ),
        Expect(
            "The same goes for databases",
            lambda run: list(run["databases"].errors),
            equals=["client_timeout"],
        ),
        Expect(
            "With no timeout, hardly any of the last requests is served in time",
            lambda run: max(late_share_served(run, name) for name in ("asyncpg", "databases")),
            at_most=0.25,
        ),
        Expect(
            "A crowd waits for the pool: requests",
            lambda run: settled(run, "pool_waiting"),
            at_least=900,
        ),
        Expect(
            "While it waits, the loop is on time: median lag in ms",
            lambda run: settled(run, "loop_lag_ms"),
            at_most=30,
        ),
        Expect(
            "While the pool is the limit, goodput is within 15% of Little's law: the widest gap",
            lambda run: max(abs(against_littles_law(run, size) - 1) for size in (5, 10, 25)),
            at_most=0.15,
        ),
        Expect(
            "A pool of 40 serves what arrives and no more: answers a second",
            lambda run: run["sleeping-40"].goodput_between(0.5, 1),
            at_least=80,
            at_most=120,
        ),
        Expect(
            "On a real query, 32 connections are no real gain on two a core: goodput, as a ratio",
            gain_beyond_the_cores,
            at_most=1.5,
        ),
        Expect(
            "Each connection is held longer instead: the factor, as a share of 32 ÷ cores",
            slowdown_against_sharing,
            at_least=0.3,
        ),
        Expect(
            "Every rank is right",
            lambda run: sum(run[f"working-{size}"].failed for size in WORKING_SIZES),
            equals=0,
        ),
    ],
    hints=(
        "PostgreSQL is nearly idle. How many queries can this service have running at once?",
        "Connections in use = requests a second × the seconds that each holds its connection.",
        "100 a second × 0.25 s needs 25 connections, and some to spare. The default is 5 + 10.",
    ),
)
