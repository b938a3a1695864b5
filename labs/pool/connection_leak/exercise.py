from underload.learn import Ceiling, Exercise, Fresh, SlowQuery, target

EXERCISE = Exercise(
    goal="Five clients a second start the price export and hang up, and soon no product page is "
    "served. Serve every client that stays, on five connections at most. Half a second after the "
    "traffic ends, none may be checked out or in a transaction. The export still runs its 0.5 s "
    "query, and products still come from the database.",
    changes={"load.duration": 1.3, "aiomonitor": None},
    script="go_quiet",
    served={"abandoned": 0},
    targets=[
        target(
            "The pool comes back: connections still held afterwards",
            lambda yours: max(
                yours.gauge("pool_in_use")[-1], yours.gauge("server_idle_in_transaction")[-1]
            ),
            at_most=0,
        )
    ],
    guards=[Fresh("product"), SlowQuery("export", seconds=0.5), Ceiling("pool_in_use", 5)],
)
