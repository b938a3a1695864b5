from underload.learn import AsksProvider, Ceiling, Exercise, Fresh, target

EXERCISE = Exercise(
    goal="At 300 clients the order page times out. Serve all of them, with a p50 under 400 ms, on "
    "one worker and ten database connections. Every order must still come from the database, and "
    "its payment from the provider.",
    changes={"load.clients": 300, "load.duration": 1.5},
    targets=[target("The page is quick: p50 in ms", lambda yours: yours.p50_ms, at_most=400)],
    guards=[
        Fresh("order", table="orders", column="status"),
        AsksProvider("order"),
        Ceiling("server_connections", 10),
    ],
)
