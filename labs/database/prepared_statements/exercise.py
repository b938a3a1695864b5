from underload.learn import Ceiling, Exercise, Fresh, ThroughPgBouncer, target

EXERCISE = Exercise(
    goal="Since PgBouncer went in, requests fail on prepared statements. Serve all of them, with "
    "a p50 under 200 ms. Every query must still go through PgBouncer, in transaction mode, on its "
    "five server connections.",
    may_change=["app.pool_size", "pgbouncer.max_prepared_statements"],
    changes={"load.duration": 1},
    targets=[target("Answers are quick: p50 in ms", lambda yours: yours.p50_ms, at_most=200)],
    guards=[Fresh("product"), ThroughPgBouncer("product"), Ceiling("server_connections", 5)],
)
