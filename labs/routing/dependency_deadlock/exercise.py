from underload.learn import Ceiling, Exercise, Fresh, SlowQuery

EXERCISE = Exercise(
    goal="When 120 requests come at once, the service freezes with its database idle. Serve all of "
    "them before their clients give up at 3 s. Use at most 20 database connections and the "
    "worker's 40 shared threads. Every product must still come from its 0.1 s query.",
    may_change=["app.pool_size", "app.pool_timeout"],
    changes={"load.requests": 120, "load.timeout": 3},
    guards=[
        Fresh("product"),
        SlowQuery("product", seconds=0.1),
        # Above the pool's 15, since PostgreSQL lists a closed connection a moment longer.
        Ceiling("server_connections", 20),
        Ceiling("threads_in_use", 40),
    ],
)
