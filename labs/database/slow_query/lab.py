import os
import re

from shop.routes import PRODUCT
from underload.lab import Expect, Lab, Results, Route, Variant

QUEUE_POOL = "QueuePool limit of size 5 overflow 0 reached"


def best_seller(n: int) -> dict[str, object]:
    return {"product_id": 1, "quantity": 1, "reference": f"order-{n}"}


LOOKUP = Route(
    "lookup",
    "/customers?phone=555{n:07}",
    lambda n, body: body == [{"id": n, "name": f"Customer {n}"}],
)
ORDER = Route(
    "order",
    "/orders",
    lambda n, body: body["id"] > 0 and body.items() >= best_seller(n).items(),
    method="POST",
    body=best_seller,
)


def rows(run: Results, variant: str, pattern: str) -> int:
    return len(re.findall(pattern, run[variant].notes["activity"]))


def query_ms(run: Results, variant: str) -> float:
    """How long the lookups that got a connection took, apart from their wait for it."""
    served = run[variant].route("lookup").with_cause(None)
    return served.mean_ms * (1 - served.share("pool"))


# With a core for every connection, a bigger pool does help.
WITH_FEW_CORES = [
    Expect(
        "A pool three times the size still times out",
        lambda run: run["bigger-pool"].errors["pool_timeout"],
        at_least=10,
    ),
    Expect(
        "And each scan takes longer, by this factor",
        lambda run: query_ms(run, "bigger-pool") / query_ms(run, "scan"),
        at_least=1.5,
    ),
]

LAB = Lab(
    title="A sequential scan, then a row lock, fill the pool",
    order=4,
    seed="customers.sql",
    settings={
        "code": "service.py",
        "postgres.max_parallel_workers_per_gather": 0,  # one query, one core: simpler arithmetic
        "app.pool_size": 5,
        "app.pool_timeout": 0.5,
        "product.rate": 20,
        "lookup.rate": 50,
        "load.duration": 1.5,
        "load.timeout": 10,
    },
    routes=[PRODUCT, LOOKUP, ORDER],
    focus="product",
    variants=[
        Variant("scan", "a lookup with no index", role="before", script="look_and_explain"),
        Variant("bigger-pool", "pool_size tripled", {"app.pool_size": 15}),
        Variant(
            "cut-short", "a statement timeout", {"sql": "statement_timeout.sql"}, based_on="scan"
        ),
        Variant(
            "indexed",
            "an index",
            {"sql": "index.sql"},
            role="after",
            based_on="scan",
            script="look_and_explain",
        ),
        Variant(
            "lock",
            "orders for a locked row",
            {"lookup.rate": 0, "order.rate": 10, "load.duration": 2, "load.timeout": 1},
            based_on="scan",
            script="hold_a_row",
        ),
        Variant("patient", "a longer pool timeout", {"app.pool_timeout": 30}, script="hold_a_row"),
        Variant(
            "lock-timeout",
            "a lock timeout",
            {"sql": "lock_timeout.sql"},
            based_on="lock",
            script="hold_a_row",
        ),
    ],
    piles_up_at="pool",
    expectations=[
        Expect(
            "The scans make product pages time out in the pool",
            lambda run: run["scan"].route("product").errors["pool_timeout"],
            at_least=5,
        ),
        Expect(
            "The error names the pool",
            lambda run: run["scan"].error_text["pool_timeout"],
            matches=QUEUE_POOL,
        ),
        Expect(
            "An ordinary role sees backends at work on the lookup, blocked by nobody",
            lambda run: rows(run, "scan", r"active +\|[^|]+\| +\|.* FROM customers"),
            at_least=2,
        ),
        Expect(
            "The plan reads every row",
            lambda run: run["scan"].notes["plan"],
            matches=r"(?s)Seq Scan on customers.*Rows Removed by Filter: 399999",
        ),
        *(WITH_FEW_CORES if (os.cpu_count() or 1) <= 4 else []),
        Expect(
            "A statement timeout cancels the lookups: the share of them",
            lambda run: (
                run["cut-short"].route("lookup").errors["QueryCanceledError"]
                / run["cut-short"].route("lookup").sent
            ),
            at_least=0.8,
        ),
        Expect(
            "And saves the product pages: the share served",
            lambda run: (
                run["cut-short"].route("product").ok / run["cut-short"].route("product").sent
            ),
            at_least=0.8,
        ),
        Expect("With the index nothing fails", lambda run: run["indexed"].failed, equals=0),
        Expect(
            "The plan uses it",
            lambda run: run["indexed"].notes["plan"],
            matches="customers_by_digits",
        ),
        Expect(
            "One locked row makes product pages time out too",
            lambda run: run["lock"].route("product").errors["pool_timeout"],
            at_least=20,
        ),
        Expect(
            "The error is the same",
            lambda run: run["lock"].error_text["pool_timeout"],
            matches=QUEUE_POOL,
        ),
        Expect(
            "An ordinary role sees all five connections waiting for a lock",
            lambda run: rows(run, "lock", r"active +\| Lock +\| +\d"),
            equals=5,
        ),
        Expect(
            "And the idle transaction that holds it",
            lambda run: rows(run, "lock", r"idle in transaction .* UPDATE products SET price"),
            equals=1,
        ),
        Expect(
            "With a longer pool timeout, the clients give up instead",
            lambda run: run["patient"].route("product").errors["client_timeout"],
            at_least=20,
        ),
        Expect(
            "And the log no longer mentions the pool",
            lambda run: "QueuePool" not in run["patient"].logs["app"],
        ),
        Expect(
            "With a lock timeout, all twenty orders for that row are refused",
            lambda run: run["lock-timeout"].route("order").errors["LockNotAvailableError"],
            equals=20,
        ),
        Expect(
            "And no product page fails",
            lambda run: run["lock-timeout"].route("product").failed,
            equals=0,
        ),
    ],
    hints=(
        "The route that fails may not be the one at fault. What are the five connections doing?",
        "Find the query in pg_stat_activity, and run EXPLAIN ANALYZE on it.",
        "An index on an expression serves a WHERE clause with that same expression.",
    ),
)
