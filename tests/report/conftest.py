"""Records built by hand, with figures that can be worked out on paper."""

from datetime import UTC, datetime

import pytest

from underload.record import Check, Machine, Measurement, Record, Request

BROKEN = """import requests

# Seconds.
TIMEOUT = 5
app = FastAPI()


@app.get("/pay")
async def pay() -> dict[str, str]:
    return requests.get(URL, timeout=TIMEOUT).json()


def unrelated():
    pass
"""
FIXED = BROKEN.replace("requests.get(URL, timeout=TIMEOUT)", "(await client.get(URL))")


def make_requests(count, steps_ms, route="orders", cause=None):
    """`count` requests spread over the first two of three seconds."""
    status = 500 if cause else 200
    return [
        Request(route, 2 * at / count, sum(steps_ms), cause, status, 0, steps_ms)
        for at in range(count)
    ]


def make_variant(name, role="other", **fields):
    return Measurement(
        name=name, role=role, **{"title": f"the {name} one", "window_s": (0, 3), **fields}
    )


def make_record(*variants, **fields):
    usual = {
        "lab": "pool-size",
        "title": "The pool runs dry",
        "step": "pool",
        "runtime": "local",
        "started": datetime(2027, 1, 1, tzinfo=UTC),
        "seconds": 9.4,
        "fingerprint": "0",
        "machine": Machine(cores=2, platform="Linux", versions={"PostgreSQL": "17.2"}),
    }
    return Record(variants=list(variants), **{**usual, **fields})


@pytest.fixture
def record():
    slow, quick = (2, 3, 5, 900, 80, 10), (2, 3, 5, 4, 80, 6)
    broken = make_variant(
        "broken",
        "before",
        settings={"code": "broken.py", "app.pool_size": 5, "uvicorn.workers": 4},
        requests=make_requests(90, slow) + make_requests(30, slow, cause="TooManyConnectionsError"),
        error_text={"TooManyConnectionsError": "sorry, too many clients already"},
        gauges={"server_connections": [(at / 10, min(97, 8 * at)) for at in range(30)]},
        notes={
            "stack_trace": "".join(
                f'  File "{file}", line 10, in call\n    code_in({file!r})\n'
                for file in ("runpy.py", "routing.py", "lab/broken.py", "api.py", "socket.py")
            ),
            "states": [{"state": "idle", "count": 80}, {"state": "active", "count": 17}],
        },
        logs={"app": "\n".join(f"{'ERROR' if at % 2 else 'INFO'} line {at}" for at in range(20))},
        commands={"app": "uvicorn broken:app --workers 4"},
        generator_lag_ms=1.5,
    )
    fixed = make_variant(
        "fixed",
        "after",
        based_on="broken",
        settings={"code": "fixed.py", "app.pool_size": 20, "uvicorn.workers": 4},
        requests=make_requests(300, quick),
        gauges={"server_connections": [(at / 10, min(80, 8 * at)) for at in range(30)]},
    )
    checks = [Check(claim="fixed has no errors", outcome="holds", evidence="0 of 300")]
    return make_record(broken, fixed, files={"broken.py": BROKEN, "fixed.py": FIXED}, checks=checks)


@pytest.fixture
def awkward(record):
    """Two routes, and every way in which a record can lack something."""
    broken, fixed = record.variants
    broken.requests += make_requests(10, (1, 200, 1, 0, 0, 1), "health")
    broken.requests.append(Request("health", 1, 2000, "client_timeout", None))
    broken.steps_caveat = "On uvloop, short waits for the loop count as the step around them."
    fixed.foreign_cpu = 0.6
    record.variants += [
        make_variant("tracked", "after", not_run="needs PgBouncer 1.21 or later; this is 1.18"),
        make_variant("scripted"),
        make_variant(
            "a-variant-whose-name-goes-on-and-on-for-ever",
            requests=[Request("health", 0, 5, None, 200)],
        ),
    ]
    record.focus = "health"
    record.overrides = {"uvicorn.workers": 4}
    record.checks += [
        Check(claim="health is 10× faster " * 5, outcome="inconclusive", evidence="a busy machine"),
        Check(claim="tracked has no errors", outcome="not run", evidence="needs PgBouncer 1.21"),
    ]
    return record


@pytest.fixture
def swept():
    """Goodput that levels off at 10 clients, and goodput that keeps rising."""
    roles = {("broken", 40): "before", ("fixed", 40): "after"}
    return make_record(
        *(
            make_variant(
                f"{series}-{clients}",
                roles.get((series, clients), "other"),
                series=series,
                swept="orders.clients",
                settings={"orders.clients": clients},
                requests=make_requests(30 * min(clients, most), (1, 1, 1, clients, 50, 1)),
            )
            for series, most in (("broken", 10), ("fixed", 40))
            for clients in (5, 10, 20, 40)
        )
    )
