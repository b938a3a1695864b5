from shop.routes import PRODUCT
from underload.lab import Expect, Lab, Results, Variant


def answers_a_second(run: Results, variant: str) -> float:
    """Up to the last answer. They come in waves, so a shorter window could flatter the rate."""
    return run[variant].ok / max(request.ended_s for request in run[variant].requests)


LAB = Lab(
    title="Threads wait for connections whose holders wait for threads",
    order=3,
    settings={
        "code": "broken.py",
        "app.pool_size": 5,
        "app.pool_timeout": 2,
        "load.clients": 120,
        "load.duration": 1,
        "load.timeout": 20,
    },
    routes=[PRODUCT],
    variants=[
        Variant("broken", "a session from Depends", role="before", script="look_at_both_sides"),
        Variant("calm", "50 clients", {"load.clients": 50}),
        Variant("bigger-pool", "twice the connections", {"app.pool_size": 20}, based_on="broken"),
        Variant(
            "function-scope", 'scope="function"', {"code": "function_scope.py"}, based_on="broken"
        ),
        Variant(
            "fixed",
            "the session opened in the handler",
            {"code": "fixed.py"},
            role="after",
            based_on="broken",
        ),
        Variant(
            "bounded",
            "max_concurrency on the dependency",
            {"code": "bounded.py"},
            role="after",
            based_on="broken",
        ),
    ],
    piles_up_at="routing",
    expectations=[
        Expect(
            "Requests time out at the pool",
            lambda run: run["broken"].errors["pool_timeout"],
            at_least=5,
        ),
        Expect(
            "The error blames the pool's size",
            lambda run: run["broken"].error_text["pool_timeout"],
            matches="QueuePool limit of size 5 overflow 10 reached",
        ),
        Expect(
            "Answers stop until the timeout: those between 1.2 s and 1.9 s, a second",
            lambda run: run["broken"].goodput_between(1.2, 1.9),
            equals=0,
        ),
        Expect(
            "All 15 connections are idle in a transaction",
            lambda run: run["broken"].notes["pg_stat_activity"],
            matches=r"idle in transaction \|\s+15 ",
        ),
        Expect(
            "Every thread is waiting for the pool",
            lambda run: run["broken"].notes["threads waiting for the pool"],
            equals=40,
        ),
        Expect(
            "So no thread is using a connection: other threads in the handler",
            lambda run: (
                run["broken"].notes["threads in the handler"]
                - run["broken"].notes["threads waiting for the pool"]
            ),
            equals=0,
        ),
        Expect(
            "With fewer than 40 + 15 clients nothing fails",
            lambda run: run["calm"].failed,
            equals=0,
        ),
        Expect(
            "A pool of twice the size still times out",
            lambda run: run["bigger-pool"].errors["pool_timeout"],
            at_least=5,
        ),
        Expect(
            "With twice as many idle in a transaction",
            lambda run: run["bigger-pool"].peak("server_idle_in_transaction"),
            equals=30,
        ),
        Expect(
            'With scope="function" requests still time out',
            lambda run: run["function-scope"].errors["pool_timeout"],
            at_least=5,
        ),
        Expect(
            "With the session in the handler nothing fails",
            lambda run: run["fixed"].failed,
            equals=0,
        ),
        Expect("Nor with the dependency bounded", lambda run: run["bounded"].failed, equals=0),
        Expect(
            "Both keep the 15 connections working: the lower rate of answers",
            lambda run: min(answers_a_second(run, name) for name in ("fixed", "bounded")),
            at_least=50,
            at_most=150,
        ),
        Expect(
            "Bounded, requests wait before they take a thread: routing's share of all waiting",
            lambda run: run["bounded"].share("routing"),
            at_least=0.5,
        ),
    ],
    hints=(
        "The pool is empty and PostgreSQL is idle. What are the connections' holders waiting for?",
        "After a def handler returns, FastAPI needs a thread again to validate the response.",
        "Close the session before the handler returns, or admit no more sessions than connections.",
    ),
)
