import re

from shop.routes import PRODUCT, PRODUCTS
from underload.lab import Expect, Lab, Results, Route, Variant

PRICES = "".join(f"{n},{500 + 25 * n}\n" for n in range(1, PRODUCTS + 1)).encode()

EXPORT = Route("export", "/prices.csv", lambda _, body: body == PRICES, raw=True)
ABANDONED = Route("abandoned", EXPORT.path, EXPORT.check, raw=True)

LEAKED = re.compile(r"idle in transaction .*SELECT id, price_cents")


def left_checked_out(run: Results, variant: str) -> float:
    return run[variant].gauge("pool_in_use")[-1]


def first_failure_s(run: Results, variant: str) -> float:
    failed = run[variant].route("product").with_cause("pool_timeout")
    return min(request.sent_s for request in failed.requests)


LAB = Lab(
    title="Abandoned downloads drain the pool for good",
    order=5,
    settings={
        "code": "broken.py",
        "aiomonitor": True,
        "app.pool_size": 5,
        "app.pool_timeout": 0.5,
        "product.rate": 20,
        "export.rate": 5,
        "export.requests": 1,
        "abandoned.rate": 5,
        "abandoned.abort_after": 0.1,
        "load.duration": 2.4,
        "load.keepalive": False,  # uvicorn closes a connection after an unhandled error
    },
    routes=[PRODUCT, EXPORT, ABANDONED],
    focus="product",
    variants=[
        Variant("broken", "clients hang up on the export", role="before", script="find_the_holder"),
        Variant(
            "patient",
            "every export is read to its end",
            {"abandoned.rate": None, "export.requests": None, "load.duration": 1.5},
        ),
        Variant(
            "bigger-pool",
            "pool_size doubled",
            {"app.pool_size": 10},
            based_on="broken",
            script="go_quiet",
        ),
        Variant(
            "fixed",
            "the request owns the session",
            {"code": "fixed.py"},
            role="after",
            based_on="broken",
            script="go_quiet",
        ),
        Variant(
            "unclosed",
            "a session that nothing closes",
            {
                "code": "unclosed.py",
                "abandoned.rate": None,
                "export.rate": None,
                "load.duration": 1,
            },
            script="await_the_collector",
        ),
    ],
    piles_up_at="pool",
    expectations=[
        Expect(
            "When every export is read, nothing fails", lambda run: run["patient"].failed, equals=0
        ),
        Expect(
            "When clients hang up, product pages time out at the pool",
            lambda run: run["broken"].route("product").errors["pool_timeout"],
            at_least=15,
        ),
        Expect(
            "The error blames the pool's size",
            lambda run: run["broken"].error_text["pool_timeout"],
            matches="QueuePool limit of size 5 overflow 0 reached",
        ),
        Expect(
            "Once drained, it serves no product page",
            lambda run: run["broken"].route("product").between(1.5, 2.4).ok,
            equals=0,
        ),
        Expect(
            "After the traffic, no request is in flight",
            lambda run: run["broken"].gauge("in_flight")[-1],
            equals=0,
        ),
        Expect(
            "Yet every connection is checked out",
            lambda run: left_checked_out(run, "broken"),
            equals=5,
        ),
        Expect(
            "PostgreSQL shows them idle in a transaction, with the export's query",
            lambda run: len(LEAKED.findall(run["broken"].notes["pg_stat_activity"])),
            equals=5,
        ),
        Expect(
            "aiomonitor names the line at which a holder waits",
            lambda run: run["broken"].notes["where"],
            matches=r"in read_ahead\s+await pages\.put\(page\)",
        ),
        Expect(
            "A pool of 10 is drained too",
            lambda run: left_checked_out(run, "bigger-pool"),
            equals=10,
        ),
        Expect(
            "Five more connections last five more aborts: seconds gained",
            lambda run: first_failure_s(run, "bigger-pool") - first_failure_s(run, "broken"),
            at_least=0.5,
            at_most=1.5,
        ),
        Expect(
            "Fixed, only the abandoned downloads are cut short: other failures",
            lambda run: run["fixed"].failed - run["fixed"].errors["aborted"],
            equals=0,
        ),
        Expect(
            "It outlasts twice as many aborts as it has connections",
            lambda run: run["fixed"].errors["aborted"],
            at_least=10,
        ),
        Expect(
            "And afterwards nothing is checked out",
            lambda run: left_checked_out(run, "fixed"),
            equals=0,
        ),
        Expect(
            "A session that is dropped unclosed makes SQLAlchemy warn",
            lambda run: run["unclosed"].notes["warning"],
            matches="The garbage collector is trying to clean up non-checked-in connection",
        ),
    ],
    hints=(
        "Stop the traffic. Does the pool come back?",
        "Type `ps` at aiomonitor. Which tasks have outlived their requests, and `where` are they?",
        "Nothing stops the reader when the client leaves. Let a yield dependency own the session.",
    ),
)
