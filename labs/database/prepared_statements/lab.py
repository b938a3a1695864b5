from shop.routes import PRODUCT
from underload.lab import Expect, Lab, Results, Variant

MISSING = "InvalidSQLStatementNameError"
TAKEN = "DuplicatePreparedStatementError"


def settings_that_work(run: Results, variant: str) -> list[str]:
    return [row["setting"] for row in run[variant].notes["matrix"] if row["failed"] == 0]


LAB = Lab(
    title="PgBouncer goes in, and prepared statements go missing",
    order=3,
    core=True,
    settings={
        "code": "broken.py",
        "uvicorn.workers": 2,
        "app.pool_size": 10,
        "pgbouncer.pool_mode": "transaction",
        "pgbouncer.default_pool_size": 5,
        "pgbouncer.max_prepared_statements": 0,
        "load.clients": 20,
        "load.ramp": 0.1,
        "load.pause": 0.05,
        "load.duration": 1.5,
        "load.keepalive": False,  # so that both workers serve
    },
    routes=[PRODUCT],
    variants=[
        Variant("direct", "straight to PostgreSQL"),
        Variant(
            "broken",
            "through PgBouncer",
            {"pgbouncer": True},
            role="before",
            script="look_at_a_backend",
        ),
        Variant("usual-advice", "SQLAlchemy's cache off", {"code": "usual_advice.py"}),
        Variant(
            "fixed", "asyncpg's cache off", {"code": "fixed.py"}, role="after", based_on="broken"
        ),
        Variant(
            "tracked",
            "PgBouncer tracks statements",
            {"pgbouncer.max_prepared_statements": 200},
            role="after",
            based_on="broken",
            script="look_at_a_backend",
            requires={"pgbouncer": "1.21"},
        ),
    ],
    piles_up_at=None,
    expectations=[
        Expect("Straight to PostgreSQL, nothing fails", lambda run: run["direct"].failed, equals=0),
        Expect(
            "Through PgBouncer, statements go missing",
            lambda run: run["broken"].errors[MISSING],
            at_least=10,
        ),
        Expect(
            "The error names one of asyncpg's",
            lambda run: run["broken"].error_text[MISSING],
            matches=r'prepared statement "__asyncpg_stmt_\w+__" does not exist',
        ),
        Expect("Some requests still succeed", lambda run: run["broken"].ok, at_least=1),
        Expect(
            "A new client finds other clients' statements on its backend",
            lambda run: run["broken"].notes["prepared"],
            matches="__asyncpg_stmt_",
        ),
        Expect(
            "Asked for a price, a client is given the stock, with no error",
            lambda run: run["broken"].notes["mix-up"][0]["price again"],
            equals=100_000,
        ),
        Expect(
            "With SQLAlchemy's cache off, names still collide",
            lambda run: run["usual-advice"].errors[TAKEN],
            at_least=1,
        ),
        Expect(
            "With asyncpg's cache off, nothing fails", lambda run: run["fixed"].failed, equals=0
        ),
        Expect(
            "That is on PgBouncer's five server connections",
            lambda run: run["fixed"].peak("server_connections"),
            at_most=5,
        ),
        Expect(
            "Of the client settings, only these have no failures",
            lambda run: settings_that_work(run, "broken"),
            equals=[
                "statement_cache_size=0",
                "statement_cache_size=0",
                "unique names, its own cache off",
            ],
        ),
        Expect(
            "When PgBouncer tracks statements, nothing fails",
            lambda run: run["tracked"].failed,
            equals=0,
        ),
        Expect(
            "Then every client setting works",
            lambda run: len(settings_that_work(run, "tracked")),
            equals=7,
        ),
        Expect(
            "And a price is a price",
            lambda run: run["tracked"].notes["mix-up"][0]["price again"],
            equals=525,
        ),
    ],
    hints=(
        "Nothing in the code prepares a statement. Who does, and where is it kept?",
        "In transaction mode, two transactions on one connection can reach different backends.",
        "Either the driver stops naming statements, or PgBouncer starts tracking them.",
    ),
)
