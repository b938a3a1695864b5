from underload.learn import Ceiling, Exercise, Fresh, Saved, SlowQuery, ThroughPgBouncer, target
from underload.learn.guards import TakesStock

EXERCISE = Exercise(
    goal="Requests wait for a second and then fail, while PostgreSQL is nearly idle. Serve every "
    "product page and every order, with a p50 under 600 ms. Every query still goes through "
    "PgBouncer, on its five server connections. A page still runs its 0.05 s query, and an order "
    "is still saved and takes its stock.",
    may_change=["app.pool_size", "pgbouncer.pool_mode"],
    changes={"load.duration": 1},
    targets=[target("Answers are quick: p50 in ms", lambda yours: yours.p50_ms, at_most=600)],
    guards=[
        Fresh("product"),
        SlowQuery("product", seconds=0.05),
        Saved("order"),
        TakesStock(),
        ThroughPgBouncer("product"),
        Ceiling("server_connections", 5),
    ],
)
