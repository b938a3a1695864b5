from underload.learn import Exercise, Fresh, Saved, SlowQuery
from underload.learn.guards import StoredOnce

EXERCISE = Exercise(
    goal="Ten reads fill the pool (`filling`), PostgreSQL restarts, and ten more follow "
    "(`afterwards`). Then it restarts again, with five reads and five orders under way (`reading`, "
    "`ordering`). Answer all 30 correctly, each within 10 s. Every order must be stored exactly "
    "once, and every read still runs its 0.5 s query.",
    may_change=["sql", "app.pool_recycle", "app.pool_timeout"],
    changes={"app.pool_recycle": 3600},
    script="restart_twice",
    guards=[
        Fresh("filling", "afterwards", "reading"),
        SlowQuery("afterwards", seconds=0.5),
        Saved("ordering"),
        StoredOnce(),
    ],
)
