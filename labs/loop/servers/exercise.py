from pathlib import Path

from underload.learn import Cheaper, Exercise, Fresh

EXERCISE = Exercise(
    goal="The health check does nothing, and still keeps a worker busy. Cut its CPU time a request "
    "to 75% or less of what it is now; the check runs the original beside yours to compare. Serve "
    "every request, with every product still coming from the database.",
    may_change=["server", "uvicorn.*", "gunicorn.*", "hypercorn.*", "daphne.*"],
    changes={"load.requests": None, "load.duration": 0.4, "product.rate": 50},
    guards=[
        Fresh("product"),
        Cheaper(
            lab_folder=Path(__file__).parent,
            route="health",
            most=0.75,
            turns=12,
            requests=250,
            clients=10,
        ),
    ],
)
