from underload.learn import Exercise, Fresh, target

EXERCISE = Exercise(
    goal="Since the second replica went in, requests fail whenever a migration locks the products "
    "table for two seconds. Ride out that stall: serve every request, none in more than 5 s, with "
    "products that still come from the database. The two replicas of four workers stay, and so "
    "does max_connections, which leaves 95 connections for the shop.",
    may_change=["app.pool_size", "pgbouncer", "pgbouncer.*"],
    changes={"replicas": 2, "load.duration": 2.2},
    script="stall",
    silence_s=4.5,  # nothing can be answered during the stall
    targets=[
        target(
            "It catches up after the stall: the slowest answer, in ms",
            lambda yours: yours.percentile_ms(100),
            at_most=5000,
        )
    ],
    guards=[Fresh("product")],
)
