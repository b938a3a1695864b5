"""Real runs for the simulator's page: one to calibrate the model, and the rest to check it.

The model was not fitted to any of the rest. If one of them leads to a change in the model, put a
new setting in its place. Choose one where sleeps and queues decide the result, so that it does not
depend on the CPU's speed or on which worker gets a request.
"""

from shop.routes import PRODUCT
from underload.lab import Expect, Lab, Variant
from underload.stack.settings import Settings, Value

CALIBRATION = Variant("calibration", "100 requests a second and a 10 ms query")


def check(name: str, title: str, rate: int, stack: Settings | None = None, **app: Value) -> Variant:
    changes = {"load.rate": rate, **(stack or {}), **{f"app.{k}": v for k, v in app.items()}}
    return Variant(name, title, changes, based_on=CALIBRATION.name)


def pgbouncer(size: int) -> Settings:
    return {
        "pgbouncer": True,
        "pgbouncer.pool_mode": "transaction",
        "pgbouncer.default_pool_size": size,
        "pgbouncer.max_client_conn": 1000,
    }


CHECKS = [
    check("healthy", "Room to spare", 60, query_ms=200, pool_size=20),
    check(
        "two-workers",
        "Two workers with room to spare",
        40,
        {"uvicorn.workers": 2},
        query_ms=300,
        pool_size=20,
    ),
    check(
        "limit",
        "A concurrency limit of 15",
        60,
        {"uvicorn.limit_concurrency": 15},
        query_ms=300,
        pool_size=20,
    ),
    check("blocked", "A loop blocked for 100 ms", 8, blocking_ms=100, query_ms=50),
    check("blocked-longer", "A loop blocked for 150 ms", 5, blocking_ms=150, query_ms=75),
    check(
        "threads",
        "A 450 ms call in a thread",
        130,
        blocking_ms=450,
        in_thread=True,
        query_ms=20,
        pool_size=10,
    ),
    check("pool", "A pool of 12", 70, query_ms=300, pool_size=12),
    check(
        "impatient",
        "A pool of 8, and clients that give up",
        80,
        {"load.timeout": 1},
        query_ms=200,
        pool_size=8,
    ),
    check("pgbouncer", "PgBouncer with a pool of 8", 70, pgbouncer(8), query_ms=200, pool_size=40),
    check(
        "shared-pgbouncer",
        "Three workers share PgBouncer",
        80,
        {**pgbouncer(15), "uvicorn.workers": 3},
        query_ms=300,
        pool_size=50,
    ),
    check(
        "refused",
        "A pool of 10 + 20 against 20 connections",
        50,
        {"postgres.max_connections": 20},
        query_ms=450,
        pool_size=10,
        max_overflow=20,
    ),
]

LAB = Lab(
    title="One service, at the settings that the simulator is checked against",
    order=1,
    settings={
        "code": "app.py",
        "postgres.max_connections": 100,
        "app.blocking_ms": 0,
        "app.in_thread": False,
        "app.pool_size": 5,
        "app.max_overflow": 0,
        "app.pool_timeout": 30.0,
        "app.query_ms": 10,
        "load.rate": 100,
        "load.duration": 1.5,
        "load.keepalive": False,
    },
    routes=[PRODUCT],
    variants=[CALIBRATION, *CHECKS],
    piles_up_at=None,
    expectations=[
        Expect(
            "The calibration serves every request", lambda run: run["calibration"].failed, equals=0
        ),
        Expect(
            "Every setting serves some requests: the fewest",
            lambda run: min(run[each.name].ok for each in CHECKS),
            at_least=5,
        ),
        Expect(
            "Nothing else disturbed the runs",
            lambda run: not any(run[each.name].disturbance for each in (CALIBRATION, *CHECKS)),
        ),
    ],
    hints=("", "", ""),  # a rig has no exercise
)
