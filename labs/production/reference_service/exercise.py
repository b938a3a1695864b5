from underload.learn import (
    AsksProvider,
    Exercise,
    Fresh,
    Saved,
    SlowQuery,
    ThroughPgBouncer,
    target,
)
from underload.learn.guards import TakesStock
from underload.record import Measurement

RUSH_S, SETTLED_S, END_S = 0.5, 1, 2


def left_hanging(yours: Measurement) -> int:
    settled = yours.route("product").between(SETTLED_S, END_S)
    return settled.failed - settled.statuses[503] - settled.statuses[429]


EXERCISE = Exercise(
    goal="Three customers order, and then 250 shoppers a second arrive: twice what the database "
    "can serve. Each leaves after a second. Serve at least 20% of them, and every order and health "
    "check. Once the rush is half a second old, every shopper must get the page, a 503 or a 429 "
    "before leaving. Each page still runs its 0.1 s query through PgBouncer, whose 12 server "
    "connections stay as they are. Each order is still charged, is saved and takes its stock.",
    may_change=[
        "sql",
        "nofile",
        "nginx.*",
        "uvicorn.*",
        "pgbouncer.query_wait_timeout",
        "pgbouncer.server_login_retry",
    ],
    changes={
        "order.clients": 3,
        "order.requests": 3,
        "order.timeout": 3,
        "product.rate": 250,
        "product.start": RUSH_S,
        "load.duration": END_S,
    },
    served={"product": 0.2},
    targets=[target("Every shopper gets an answer: those who did not", left_hanging, at_most=0)],
    guards=[
        Fresh("product"),
        SlowQuery("product", seconds=0.1),
        ThroughPgBouncer("product"),
        Saved("order"),
        TakesStock(),
        AsksProvider("order", passes_on=False),
    ],
)
