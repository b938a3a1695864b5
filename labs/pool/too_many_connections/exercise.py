from underload.learn import Exercise, Fresh, SlowQuery, target

EXERCISE = Exercise(
    goal="In the busy hour PostgreSQL refuses connections. Serve all 200 clients with no failure "
    "and a p50 under 2 s. The four workers and max_connections stay as they are, and every "
    "request still runs its half-second query.",
    may_change=["app.pool_size"],
    changes={"load.duration": 1},
    targets=[target("Nobody waits long: p50 in ms", lambda yours: yours.p50_ms, at_most=2000)],
    guards=[Fresh("product"), SlowQuery("product", seconds=0.5)],
)
