from dataclasses import replace

from shop.routes import ORDER, PRODUCT, PRODUCTS
from underload.lab import Expect, Lab, Results, Route, Variant

CHECKOUT = replace(
    ORDER, name="checkout", check=lambda n, body: ORDER.check(n, body) and body["status"] == "paid"
)
COUNTDOWN = Route(
    "countdown",
    "/products/{n}/countdown",
    lambda n, body: body == b"".join(b"data: %d %d\n\n" % (n, left) for left in range(15, 0, -1)),
    cycle=PRODUCTS,
    raw=True,
)
REPORT = Route("report", "/reports/stock", lambda _, body: body == {"units": PRODUCTS * 100_000})

WATCH = "watch_the_database"


def pages_timed_out(run: Results, variant: str) -> int:
    return run[variant].route("product").errors["pool_timeout"]


def orders(run: Results, variant: str) -> dict[str, int]:
    saved = run[variant].notes["paid afterwards"]
    return {"told paid": run[variant].route("checkout").ok, "saved as paid": saved}


LAB = Lab(
    title="Ten slow requests hold the whole pool, and the quick ones fail",
    order=3,
    core=True,
    settings={
        "code": "broken.py",
        "app.pool_size": 10,
        "app.pool_timeout": 0.5,
        "payments": True,
        "payments.delay": 1.5,
        "product.rate": 40,
        "product.keepalive": False,  # uvicorn closes a connection after an unhandled error
        "checkout.clients": 10,
        # A slow route's clients ask once each, when the product pages are already flowing.
        **{f"{slow.name}.start": 0.3 for slow in (CHECKOUT, COUNTDOWN, REPORT)},
        **{f"{slow.name}.duration": 1 for slow in (CHECKOUT, COUNTDOWN, REPORT)},
    },
    routes=[PRODUCT, CHECKOUT, COUNTDOWN, REPORT],
    focus="product",
    variants=[
        Variant("broken", "ten checkouts", role="before", script=WATCH),
        Variant("closed-early", "the session closed", {"code": "closed_early.py"}, script=WATCH),
        Variant(
            "fixed",
            "short sessions",
            {"code": "fixed.py"},
            role="after",
            based_on="broken",
            script=WATCH,
        ),
        Variant(
            "streams",
            "ten streams",
            {"checkout.clients": None, "countdown.clients": 10},
            based_on="broken",
            script=WATCH,
        ),
        Variant("streams-fixed", 'scope="function"', {"code": "fixed.py"}),
        Variant(
            "reports",
            "ten reports",
            {"checkout.clients": None, "report.clients": 10},
            based_on="broken",
            script=WATCH,
        ),
        Variant("reports-fixed", "a pool of their own", {"code": "fixed.py"}),
    ],
    piles_up_at="pool",
    expectations=[
        Expect(
            "Beside ten checkouts, product pages time out in the pool",
            lambda run: pages_timed_out(run, "broken"),
            at_least=20,
        ),
        Expect(
            "The checkouts themselves all succeed",
            lambda run: run["broken"].route("checkout").failed,
            equals=0,
        ),
        Expect(
            "Their ten connections do nothing, in an open transaction",
            lambda run: run["broken"].notes["open transactions"],
            matches=r"idle in transaction \| +10 \|.*INSERT INTO orders",
        ),
        Expect(
            "Closing the session early ends the errors",
            lambda run: run["closed-early"].failed,
            equals=0,
        ),
        Expect(
            "It also loses every order",
            lambda run: orders(run, "closed-early"),
            equals={"told paid": 10, "saved as paid": 0},
        ),
        Expect("With short sessions nothing fails", lambda run: run["fixed"].failed, equals=0),
        Expect(
            "Every order is saved as paid",
            lambda run: orders(run, "fixed"),
            equals={"told paid": 10, "saved as paid": 10},
        ),
        Expect(
            "And was on record while its payment was under way: pending orders",
            lambda run: run["fixed"].notes["pending midway"],
            equals=10,
        ),
        Expect(
            "Beside ten streams, product pages time out",
            lambda run: pages_timed_out(run, "streams"),
            at_least=20,
        ),
        Expect(
            "One SELECT has left each stream's connection in a transaction",
            lambda run: run["streams"].notes["open transactions"],
            matches=r"idle in transaction \| +10 \|.*SELECT id",
        ),
        Expect(
            'With scope="function" nothing fails',
            lambda run: run["streams-fixed"].failed,
            equals=0,
        ),
        Expect(
            "Beside ten reports, product pages time out",
            lambda run: pages_timed_out(run, "reports"),
            at_least=20,
        ),
        Expect(
            "These connections are at work",
            lambda run: run["reports"].notes["open transactions"],
            matches=r"active +\| +10 \|",
        ),
        Expect(
            "With a pool for the reports nothing fails",
            lambda run: run["reports-fixed"].failed,
            equals=0,
        ),
        Expect(
            "That takes no more connections than before",
            lambda run: run["reports-fixed"].peak("server_connections"),
            at_most=10,
        ),
        Expect(
            "The reports pay for it by taking turns: the slowest, in ms",
            lambda run: run["reports-fixed"].route("report").p99_ms,
            at_least=2900,
        ),
    ],
    hints=(
        "The route that fails is not the one at fault. Ask pg_stat_activity who has the pool.",
        "A session takes a connection at its first query, and keeps it until the transaction ends.",
        "Commit the order before calling the provider, and set its status in a second transaction.",
    ),
)
