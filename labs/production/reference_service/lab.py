import json
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from shop.routes import HEALTH, ORDER, PRODUCT
from underload.lab import Expect, Lab, Results, Route, Variant

if TYPE_CHECKING:
    from underload.record.traffic import Traffic

STEADY = (1, 3)  # the first second, in which pools open and queues form, is left out
DRILLS = ("aborts", "restart")


def is_whole_export(_: int, body: bytes) -> bool:
    references = [json.loads(line)["reference"] for line in body.splitlines()]
    return references == [f"old-{n}" for n in range(1, 5001)]


PAID_ORDER = replace(ORDER, check=lambda n, body: ORDER.check(n, body) and body["status"] == "paid")
EXPORT = Route("export", "/products/1000/orders", is_whole_export, raw=True)

PRODUCTION: dict[str, bool | int | float | str] = {
    "code": "fixed.py",
    "sql": "production.sql",
    "nofile": 4096,
    "nginx.client_max_body_size": "16k",
    "nginx.proxy_connect_timeout": "2s",
    "nginx.proxy_read_timeout": "10s",
    "nginx.proxy_next_upstream": "error",
    "nginx.server.max_fails": 0,
    "nginx.upstream.keepalive": 32,
    "nginx.upstream.keepalive_timeout": "60s",
    "uvicorn.timeout_keep_alive": 75,
    "uvicorn.timeout_graceful_shutdown": 10,
    "pgbouncer.query_wait_timeout": 2,
    "pgbouncer.server_login_retry": 1,
}


def share_of_capacity(run: Results, variant: str) -> float:
    """Capacity is the goodput of the `capacity` variant: pools never idle, and nobody refused."""
    goodput = run[variant].route("product").goodput_between(*STEADY)
    return goodput / run["capacity"].route("product").goodput_between(*STEADY)


def phase(run: Results, drill: str, name: str) -> "Traffic":
    return run[drill].between(*run[drill].notes[name])


def audit(run: Results, figure: str) -> list[int]:
    return [run[drill].notes["audit"][figure] for drill in DRILLS]


def is_ladder_in_order(run: Results) -> bool:
    settings, database = run["capacity"].settings, run["capacity"].notes["database timeouts"]
    proxy, request, payments, pool, pgbouncer = (
        float(str(settings[name]).removesuffix("s"))
        for name in (
            "nginx.proxy_read_timeout",
            "app.request_timeout",
            "app.payments_timeout",
            "app.pool_timeout",
            "pgbouncer.query_wait_timeout",
        )
    )
    statement, lock = database["statement_timeout"], database["lock_timeout"]
    ladder = [proxy, request, payments, pool, pgbouncer, statement, lock, 0]
    return all(a > b for a, b in pairwise(ladder)) and pool + pgbouncer + statement < request


LAB = Lab(
    title="One service with every fix, overloaded, abandoned and cut off",
    order=1,
    seed="seed.sql",
    settings={
        "code": "broken.py",
        "replicas": 2,
        "nginx": True,
        "payments": True,
        "pgbouncer": True,
        "pgbouncer.pool_mode": "transaction",
        "pgbouncer.default_pool_size": 12,
        # Only fixed.py reads these.
        "app.pool_size": 5,
        "app.export_pool_size": 1,
        "app.max_in_flight": 10,
        "app.request_timeout": 8.0,
        "app.payments_timeout": 5.0,
        "app.pool_timeout": 3.0,
        "product.rate": 500,
        "health.rate": 5,
        "load.timeout": 1,
        "load.duration": 3,
    },
    routes=[PRODUCT, HEALTH, PAID_ORDER, EXPORT],
    focus="product",
    variants=[
        Variant("broken", "the usual way", role="before"),
        Variant("fixed", "the reference service", PRODUCTION, role="after"),
        Variant(
            "capacity",
            "14 clients that take turns",
            {"product.rate": None, "health.rate": None, "product.clients": 14, "load.ramp": 0.1},
            script="send_awkward_orders",
        ),
        Variant(
            "aborts",
            "clients hang up",
            {"product.rate": 20, "order.rate": 8, "load.timeout": 12},
            based_on="fixed",
            script="abort_requests",
        ),
        Variant("restart", "PostgreSQL crashes", script="restart_the_database"),
    ],
    piles_up_at="pool",
    expectations=[
        Expect(
            "Capacity is a little under 100 answers a second",
            lambda run: run["capacity"].route("product").goodput_between(*STEADY),
            at_least=70,
            at_most=100,
        ),
        Expect(
            "At five times that, the usual service's goodput is at most 45% of it",
            lambda run: share_of_capacity(run, "broken"),
            at_most=0.45,
        ),
        Expect(
            "And its health check fails",
            lambda run: run["broken"].route("health").between(*STEADY).failed,
            at_least=5,
        ),
        Expect(
            "The reference service holds at least 90% of capacity",
            lambda run: share_of_capacity(run, "fixed"),
            at_least=0.9,
        ),
        Expect(
            "It turns the rest away with 503, and nobody times out",
            lambda run: list(run["fixed"].between(*STEADY).errors),
            equals=["http_503"],
        ),
        Expect(
            "Its health check passes throughout",
            lambda run: run["fixed"].route("health").failed,
            equals=0,
        ),
        Expect("Each timeout is shorter than the one above it", is_ladder_in_order),
        Expect(
            "A locked row trips the lowest one, and the client gets a 503",
            lambda run: [
                (each.status, each.cause) for each in run["capacity"].route("locked").requests
            ],
            equals=[(503, "LockNotAvailableError")],
        ),
        Expect(
            "An order that cannot be met gets a 409, and a huge body a 413",
            lambda run: [each.status for each in run["capacity"].route("mistake").requests],
            equals=[409, 409, 409, 413],
        ),
        Expect(
            "Clients hang up on dozens of requests",
            lambda run: run["aborts"].errors["aborted"],
            at_least=30,
        ),
        Expect(
            "Neither drill puts a traceback in the application's log",
            lambda run: [run[drill].logs["app"].count("Traceback") for drill in DRILLS],
            equals=[0, 0],
        ),
        Expect(
            "The crash fails requests",
            lambda run: phase(run, "restart", "trouble").failed,
            at_least=1,
        ),
        Expect(
            "Each of them with a 503",
            lambda run: sorted(run["restart"].statuses),
            equals=[200, 503],
        ),
        Expect(
            "The health check passes while the database is down",
            lambda run: run["restart"].route("health").failed,
            equals=0,
        ),
        Expect(
            "After each drill, every request succeeds again",
            lambda run: [
                phase(run, drill, "afterwards").ok / phase(run, drill, "afterwards").sent
                for drill in DRILLS
            ],
            equals=[1, 1],
        ),
        Expect(
            "No connection is left checked out",
            lambda run: [run[drill].gauge("pool_in_use")[-1] for drill in DRILLS],
            equals=[0, 0],
        ),
        Expect(
            "Each drill has orders that were acknowledged, and orders left in doubt",
            lambda run: min(audit(run, "acknowledged") + audit(run, "in doubt")),
            at_least=1,
        ),
        Expect(
            "Every acknowledged order is stored as paid",
            lambda run: audit(run, "of those, missing"),
            equals=[0, 0],
        ),
        Expect(
            "Some orders whose clients hung up are stored too",
            lambda run: run["aborts"].notes["audit"]["of those, stored"],
            at_least=1,
        ),
        Expect(
            "After the rest are sent again, each order is paid and has taken its stock once",
            lambda run: (
                audit(run, "orders sent")
                == audit(run, "paid after retries")
                == audit(run, "stock taken")
            ),
        ),
    ],
    hints=(
        "What does this service do with a request that it has no time for?",
        "Look for each wait that has no limit: the queue, the pool, the statement, the lock.",
        "Refuse work beyond about twice the pool's size, and let the health check past.",
    ),
)
