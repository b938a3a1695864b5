from underload.learn import Exercise, Fresh, target
from underload.learn.guards import Pooled

EXERCISE = Exercise(
    goal="The service starts without complaint, and then fails every request. Serve all eight "
    "clients, with a p50 under 100 ms. Every product still comes from the database, and "
    "connections are still reused: PostgreSQL may see 30 opened in the whole run.",
    changes={"gunicorn.workers": None},
    targets=[target("Answers are quick: p50 in ms", lambda yours: yours.p50_ms, at_most=100)],
    guards=[Fresh("product"), Pooled(30)],
)
