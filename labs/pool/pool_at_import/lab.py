from shop.routes import PRODUCT
from underload.lab import Expect, Lab, Results, Variant

EACH = "one_client_a_worker"


def failed_and_opened(run: Results, variant: str) -> dict[str, int]:
    opened = run[variant].notes["connections at start"]
    return {"failed": run[variant].failed, "connections at start": opened}


LAB = Lab(
    title="A pool opened at import belongs to another loop, or another process",
    order=4,
    settings={
        "code": "broken.py",
        "gunicorn.workers": 2,  # for the variants that use it
        "load.clients": 8,
        "load.duration": 1,
        "load.timeout": 2,
        "load.pause": 0.02,
        "load.backoff": 0.2,
        "load.keepalive": False,  # uvicorn closes a connection after an unhandled error
    },
    routes=[PRODUCT],
    variants=[
        Variant("broken", "asyncpg, at import", role="before", script="read_the_first_traceback"),
        Variant("fixed", "asyncpg, in the lifespan", {"code": "fixed.py"}, role="after"),
        Variant(
            "uvicorn",
            "a query at import, two workers",
            {"code": "checked_at_import.py", "uvicorn.workers": 2, "load.clients": None},
            script=EACH,
        ),
        Variant(
            "gunicorn",
            "the same under gunicorn",
            {"server": "gunicorn", "uvicorn.workers": None},
            script=EACH,
        ),
        Variant("preload", "with --preload", {"gunicorn.preload": True}, script=EACH),
        Variant(
            "preload-fixed",
            "the query in the lifespan",
            {"code": "checked_in_lifespan.py"},
            script=EACH,
        ),
        Variant(
            "preload-unused",
            "an async engine, not used at import",
            {"code": "unused_at_import.py"},
            script=EACH,
        ),
    ],
    piles_up_at=None,
    expectations=[
        Expect(
            "With one worker and no fork, a pool opened at import serves nothing",
            lambda run: run["broken"].ok,
            equals=0,
        ),
        Expect(
            "The first error names the cause",
            lambda run: run["broken"].notes["first traceback"],
            matches="attached to a different loop",
        ),
        Expect(
            "The traceback ends with another",
            lambda run: run["broken"].notes["first traceback"],
            matches=r"InterfaceError: .*another operation is in progress$",
        ),
        Expect(
            "That one comes once for each of the pool's ten connections",
            lambda run: run["broken"].errors["InterfaceError"],
            equals=10,
        ),
        Expect("Opened in the lifespan, nothing fails", lambda run: run["fixed"].failed, equals=0),
        Expect(
            "Under uvicorn each worker imports for itself, so a query at import does no harm",
            lambda run: failed_and_opened(run, "uvicorn"),
            equals={"failed": 0, "connections at start": 2},
        ),
        Expect(
            "The same goes for gunicorn",
            lambda run: failed_and_opened(run, "gunicorn"),
            equals={"failed": 0, "connections at start": 2},
        ),
        Expect(
            "With --preload, two workers have one connection between them",
            lambda run: run["preload"].notes["connections at start"],
            equals=1,
        ),
        Expect(
            "Requests get the wrong answer",
            lambda run: run["preload"].errors["wrong_body"],
            at_least=3,
        ),
        Expect(
            "It is another request's row, with status 200",
            lambda run: run["preload"].error_text["wrong_body"],
            matches=r'/products/(\d+) → 200 \{"id":(?!\1,)\d+',
        ),
        Expect(
            "With the query in the lifespan, --preload is safe",
            lambda run: failed_and_opened(run, "preload-fixed"),
            equals={"failed": 0, "connections at start": 2},
        ),
        Expect(
            "So is an engine that is made at import and not used there",
            lambda run: failed_and_opened(run, "preload-unused"),
            equals={"failed": 0, "connections at start": 0},
        ),
    ],
    hints=(
        "Read the first exception in the traceback, not the last.",
        "How many event loops does this process create, and which one watches the pool's sockets?",
        "Open the pool in the application's lifespan, which runs on the loop that serves requests.",
    ),
)
