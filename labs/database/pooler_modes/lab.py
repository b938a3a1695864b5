from shop.routes import ORDER, PRODUCT
from underload.lab import Expect, Lab, Variant

CUT_OFF = "ProtocolViolationError"
PRIVATE = {
    "set_local": "0",
    "set_for_session": "0",
    "transaction_lock": "refused",
    "session_lock": "refused",
    "listen": "heard",
}

LAB = Lab(
    title="PgBouncer's clients starve while its backends sit idle",
    order=2,
    settings={
        "code": "service.py",
        "app.pool_size": 20,
        "app.query_seconds": 0.05,
        "pgbouncer": True,
        "pgbouncer.pool_mode": "session",
        "pgbouncer.default_pool_size": 5,
        "pgbouncer.query_wait_timeout": 1,
        "product.clients": 20,
        "product.pause": 0.45,
        "order.rate": 5,
        "order.start": 0.35,
        "load.duration": 1.5,
    },
    routes=[PRODUCT, ORDER],
    focus="product",
    variants=[
        Variant("session", "the default mode", role="before", script="watch_the_queue"),
        Variant("statement", "a backend for a statement", {"pgbouncer.pool_mode": "statement"}),
        Variant(
            "transaction",
            "a backend for a transaction",
            {"pgbouncer.pool_mode": "transaction"},
            role="after",
            based_on="session",
        ),
        Variant(
            "crowded",
            "more work than five can do",
            {"app.query_seconds": 0.15, "product.pause": 0, "order.rate": 0},
            script="watch_the_queue",
        ),
        Variant(
            "session-state",
            "two clients, session mode",
            based_on="session",
            script="try_session_state",
        ),
        Variant(
            "shared-state",
            "two clients, transaction mode",
            based_on="transaction",
            script="try_session_state",
        ),
    ],
    piles_up_at="database",
    expectations=[
        Expect(
            "In session mode, PgBouncer cuts off the clients that got no backend",
            lambda run: run["session"].errors[CUT_OFF],
            at_least=10,
        ),
        Expect(
            "The application's log says why",
            lambda run: run["session"].logs["app"],
            matches="connection was closed in the middle of operation: query_wait_timeout",
        ),
        Expect(
            "SHOW POOLS has them waiting",
            lambda run: run["session"].notes["pools"][0]["cl_waiting"],
            at_least=10,
        ),
        Expect(
            "Meanwhile most of the five backends are idle, on average",
            lambda run: run["session"].mean("server_idle"),
            at_least=2.5,
        ),
        Expect(
            "Fifty clients that connect, ask and leave do share five backends in session mode",
            lambda run: run["session-state"].notes["visitors"]["backends"],
            at_most=5,
        ),
        Expect(
            "In statement mode, single statements work",
            lambda run: run["statement"].route("product").failed,
            equals=0,
        ),
        Expect("But no order does", lambda run: run["statement"].route("order").ok, equals=0),
        Expect(
            "Transactions are forbidden",
            lambda run: run["statement"].error_text[CUT_OFF],
            matches="transaction blocks not allowed in statement pooling mode",
        ),
        Expect(
            "In transaction mode nothing fails", lambda run: run["transaction"].failed, equals=0
        ),
        Expect(
            "That is on the same five backends",
            lambda run: run["transaction"].peak("server_connections"),
            at_most=5,
        ),
        Expect(
            "In session mode, a client's state is its own",
            lambda run: run["session-state"].notes["seen"] == PRIVATE,
        ),
        Expect(
            "In transaction mode SET leaks, a session lock is shared and LISTEN is deaf",
            lambda run: (
                run["shared-state"].notes["seen"]
                == PRIVATE | {"set_for_session": "7s", "session_lock": "granted", "listen": "lost"}
            ),
        ),
        Expect(
            "A timeout given when connecting is refused",
            lambda run: run["shared-state"].notes["startup parameter"],
            matches="unsupported startup parameter: statement_timeout",
        ),
        Expect(
            "With too much work, clients queue in PgBouncer",
            lambda run: run["crowded"].peak("pgbouncer_waiting"),
            at_least=10,
        ),
        Expect(
            "A 150 ms query then takes about 600 ms",
            lambda run: run["crowded"].mean_ms,
            at_least=400,
            at_most=1000,
        ),
        Expect(
            "The application sees all that as the database's time",
            lambda run: run["crowded"].share("database"),
            at_least=0.8,
        ),
    ],
    hints=(
        "PostgreSQL is idle. Ask PgBouncer's console for SHOW POOLS.",
        "When does PgBouncer take a backend back, and when does a pooled connection disconnect?",
        "Lend backends for one transaction at a time: see pool_mode.",
    ),
)
