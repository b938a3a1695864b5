from shop.routes import PRODUCT
from underload.lab import Expect, Lab, Variant

REFUSED = "TooManyConnectionsError"

LAB = Lab(
    title="Four workers with a pool of 20 overrun 100 connections",
    order=2,
    core=True,
    settings={
        "code": "broken.py",
        "postgres.max_connections": 100,
        "uvicorn.workers": 4,
        "app.pool_size": 20,
        "app.query_seconds": 0.5,
        "load.clients": 200,
        "load.ramp": 0.5,
        "load.backoff": 0.5,
        "load.timeout": 10,
        "load.keepalive": False,  # with it on, one worker can end up with all the clients
    },
    routes=[PRODUCT],
    variants=[
        Variant("broken", "the busy hour", role="before", script="count_connections"),
        Variant("calm", "a quiet hour", {"load.clients": 50}),
        Variant(
            "bigger-pool",
            "pool_size doubled",
            {"app.pool_size": 40},
            based_on="broken",
            script="count_connections",
        ),
        Variant("fixed", "no overflow", {"code": "fixed.py"}, role="after", based_on="broken"),
    ],
    piles_up_at=None,
    expectations=[
        Expect(
            "PostgreSQL refuses requests in the busy hour",
            lambda run: run["broken"].errors[REFUSED],
            at_least=10,
        ),
        Expect(
            "It says that it has no slot",
            lambda run: run["broken"].error_text[REFUSED],
            matches="remaining connection slots are reserved|too many clients already",
        ),
        Expect("All four workers serve", lambda run: len(run["broken"].by_worker), equals=4),
        Expect(
            "Connections rise past 4 × 20 to the server's limit",
            lambda run: run["broken"].peak("server_connections"),
            at_least=90,
            at_most=97,
        ),
        Expect(
            "Afterwards they fall back to 4 × 20 or fewer",
            lambda run: run["broken"].notes["left open"],
            at_most=80,
        ),
        Expect("In a quiet hour nothing fails", lambda run: run["calm"].failed, equals=0),
        Expect(
            "A bigger pool is still refused",
            lambda run: run["bigger-pool"].errors[REFUSED],
            at_least=10,
        ),
        Expect(
            "And it keeps the slots once the load has gone",
            lambda run: run["bigger-pool"].notes["left open"],
            at_least=85,
        ),
        Expect("With no overflow nothing fails", lambda run: run["fixed"].failed, equals=0),
        Expect(
            "Connections stop at 4 × 20",
            lambda run: run["fixed"].peak("server_connections"),
            at_least=60,
            at_most=80,
        ),
        Expect(
            "The surplus waits in the pool: its share of all waiting",
            lambda run: run["fixed"].share("pool"),
            at_least=0.3,
        ),
    ],
    hints=(
        "Count the server's connections while the load runs, not after it.",
        "Each worker has a pool of its own, and pool_size is not the most that a pool opens.",
        "Make workers × (pool_size + max_overflow) fit in max_connections less the reserved slots.",
    ),
)
