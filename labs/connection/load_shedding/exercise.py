from underload.learn import Ceiling, Exercise, Fresh, SlowQuery, target

EXERCISE = Exercise(
    goal="The service can answer about 100 requests a second, and 200 arrive. Each client waits "
    "half a second, and soon none is served. Serve at least 35% of them, and let no more than 10% "
    "time out. There are still ten database connections, and every product still comes from its "
    "0.1 s query.",
    may_change=["app.pool_timeout", "uvicorn.*"],
    solution="fixed",
    changes={"load.duration": 2},
    served={"product": 0.35},
    targets=[
        target(
            "Few clients wait in vain: per cent that time out",
            lambda yours: 100 * yours.errors["client_timeout"] / yours.sent,
            at_most=10,
        )
    ],
    guards=[
        Fresh("product"),
        SlowQuery("product", seconds=0.1),
        Ceiling("server_connections", 10),
    ],
)
