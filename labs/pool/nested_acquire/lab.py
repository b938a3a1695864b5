from typing import Any

from shop.routes import ORDER
from underload.lab import Expect, Lab, Route, Variant


def is_receipt(n: int, body: Any) -> bool:
    return ORDER.check(n, body) and bool(body["total_cents"] == 500 + 25 * body["product_id"])


RECEIPT = Route("order", ORDER.path, is_receipt, method="POST", body=ORDER.body)

ALONE = {"app.pool_size": 1, "load.clients": 1, "load.requests": 1}
RUSH = {"load.clients": 30, "load.duration": 1.5, "load.timeout": 5}

LAB = Lab(
    title="Ten requests hang a pool of ten",
    order=6,
    settings={
        "code": "broken.py",
        "app.pool_size": 10,
        "load.clients": 10,
        "load.duration": 0.6,
        "load.timeout": 1,
        "load.keepalive": False,  # uvicorn closes a connection after an unhandled error
    },
    routes=[RECEIPT],
    variants=[
        Variant("broken", "ten clients", role="before", script="look_afterwards"),
        Variant("nine", "nine clients", {"load.clients": 9}),
        Variant("pool-of-one", "one request, one connection", ALONE, based_on="broken"),
        Variant(
            "bigger-pool",
            "twenty connections, twenty clients",
            {"app.pool_size": 20, "load.clients": 20},
            based_on="broken",
        ),
        Variant(
            "timeout",
            "SQLAlchemy's pool_timeout, thirty clients",
            {"code": "with_timeout.py", "app.pool_timeout": 0.5, **RUSH},
            based_on="broken",
        ),
        Variant(
            "fixed",
            "one connection a request",
            {"code": "fixed.py"},
            role="after",
            based_on="broken",
        ),
        Variant("fixed-rush", "thirty clients", RUSH),
        Variant("fixed-pool-of-one", "one request, one connection", ALONE, based_on="fixed"),
    ],
    piles_up_at="pool",
    expectations=[
        Expect("Nine clients are all served", lambda run: run["nine"].failed, equals=0),
        Expect(
            "They hardly wait for the pool: its share",
            lambda run: run["nine"].share("pool"),
            at_most=0.25,
        ),
        Expect("Ten all hang", lambda run: run["broken"].errors["client_timeout"], equals=10),
        Expect(
            "Meanwhile the service logs nothing: lines",
            lambda run: run["broken"].notes["lines logged"],
            equals=0,
        ),
        Expect(
            "After their clients have gone, all ten sit in a transaction, just past the INSERT",
            lambda run: run["broken"].notes["pg_stat_activity"],
            matches=r"idle in transaction \|\s+10 \| INSERT INTO orders",
        ),
        Expect(
            "A later order, on its own, gets no connection",
            lambda run: run["broken"].errors["pool_timeout"],
            equals=1,
        ),
        Expect(
            "One request hangs a pool of one",
            lambda run: run["pool-of-one"].errors["client_timeout"],
            equals=1,
        ),
        Expect(
            "Twenty hang a pool of twenty",
            lambda run: run["bigger-pool"].errors["client_timeout"],
            equals=20,
        ),
        Expect(
            "A timeout turns the hang into errors",
            lambda run: run["timeout"].error_text["pool_timeout"],
            matches="QueuePool limit of size 10 overflow 0 reached",
        ),
        Expect(
            "It serves a fraction of what the fix does under the same load",
            lambda run: run["timeout"].ok / run["fixed-rush"].ok,
            at_most=0.5,
        ),
        Expect(
            "With one connection a request nothing fails, at ten clients or at thirty",
            lambda run: run["fixed"].failed + run["fixed-rush"].failed,
            equals=0,
        ),
        Expect(
            "Thirty clients get nearly 10 ÷ 0.1 s: orders a second",
            lambda run: run["fixed-rush"].goodput,
            at_least=55,
            at_most=100,
        ),
        Expect("And a pool of one is enough", lambda run: run["fixed-pool-of-one"].ok, equals=1),
    ],
    hints=(
        "Nine clients are served and ten are not. How many connections does one order need?",
        "PostgreSQL shows the last statement on each connection. Read the line that comes next.",
        "pool.fetchval() takes a connection of its own. Give the helper the one that you hold.",
    ),
)
