from underload.learn import Ceiling, Exercise, Fresh, SlowQuery, target

EXERCISE = Exercise(
    goal="100 requests arrive each second, and the service falls further and further behind. Serve "
    "all of them, with a p50 under 400 ms even for those sent in the last half-second. Every "
    "request still runs its 0.25 s query, and the service may hold 50 of PostgreSQL's connections "
    "at most.",
    may_change=["app.pool_timeout"],
    changes={"load.duration": 1.5, "load.timeout": 3},
    targets=[
        target(
            "It keeps up: p50 of the last requests, in ms",
            lambda yours: yours.between(1, 1.5).p50_ms,
            at_most=400,
        )
    ],
    guards=[
        Fresh("product"),
        SlowQuery("product", seconds=0.25),
        Ceiling("server_connections", 50),
    ],
)
