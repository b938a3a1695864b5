from typing import Any

from underload.lab import Expect, Lab, Results, Route, Variant, sweep


def is_order_page(n: int, body: Any) -> bool:
    payment = {"reference": f"order-{n}", "status": "paid"}
    return bool(body["id"] == body["product_id"] == n and body["payment"] == payment)


def served(run: Results, variant: str) -> int:
    """Right answers to what was sent in one second, once all the clients have joined."""
    return run[variant].between(1, 2).ok


def tail_ratio(run: Results, variant: str) -> float:
    steady = run[variant].between(1, 2)
    return steady.p99_ms / steady.p50_ms


def complaints(run: Results, variant: str) -> int:
    lines = run[variant].logs["app"].splitlines()
    return sum(not line.startswith("INFO:") for line in lines)


LAB = Lab(
    title="Fine at 50 clients, timeouts at 300, 502 at 500",
    order=1,
    core=True,
    seed="orders.sql",
    settings={
        "code": "broken.py",
        "nginx": True,
        "nginx.proxy_read_timeout": "1500ms",
        "nofile": 320,
        "uvicorn.loop": "uvloop",  # out of descriptors, it hangs up on newcomers without a word
        "app.pool_size": 10,
        "payments": True,
        "payments.delay": 0.1,
        "load.pause": 0.9,  # with the provider's 0.1 s, one request a second from each client
        "load.ramp": 1,
    },
    routes=[Route("order", "/orders/{n}", is_order_page, cycle=1000)],
    variants=[
        *sweep(
            Variant("broken", "as shipped", role="before", script="look_inside"),
            "load.clients",
            [50, 100, 300, 500],
            role_at=500,
        ),
        Variant("more-files", "a higher limit on open files", {"nofile": 4096}),
        *sweep(
            Variant(
                "fixed",
                "connection returned early",
                {"code": "fixed.py"},
                role="after",
                based_on="broken-500",
            ),
            "load.clients",
            [500, 300, 50],
            role_at=500,
        ),
    ],
    piles_up_at="pool",
    expectations=[
        Expect(
            "At 50 and 100 clients nothing fails",
            lambda run: run["broken-50"].failed + run["broken-100"].failed,
            equals=0,
        ),
        Expect(
            "At 100 the service is near its ceiling of 10 ÷ 0.1 s: answers a second",
            lambda run: served(run, "broken-100"),
            at_least=70,
            at_most=105,
        ),
        Expect(
            "At 300 requests time out: 504s",
            lambda run: run["broken-300"].statuses[504],
            at_least=100,
        ),
        Expect("But none gets a 502", lambda run: run["broken-300"].statuses[502], equals=0),
        Expect(
            "Once the queue has formed, few are served in time: answers a second",
            lambda run: max(served(run, "broken-300"), served(run, "broken-500")),
            at_most=40,
        ),
        Expect("At 500 there are 502s", lambda run: run["broken-500"].statuses[502], at_least=50),
        Expect(
            "nginx says that the worker hung up",
            lambda run: run["broken-500"].logs["nginx"],
            matches="Connection reset by peer|prematurely closed connection",
        ),
        Expect(
            "A 502 comes at once: p50 in ms",
            lambda run: run["broken-500"].with_cause("http_502").p50_ms,
            at_most=200,
        ),
        Expect(
            "The application logs no warning and no error",
            lambda run: complaints(run, "broken-300") + complaints(run, "broken-500"),
            equals=0,
        ),
        Expect(
            "At 300 the pool reports ten connections out, and no queue",
            lambda run: run["broken-300"].notes["pool.status()"],
            matches=r"Checked out connections: 10$",
        ),
        Expect(
            "Yet requests are waiting for it",
            lambda run: run["broken-300"].peak("pool_waiting"),
            at_least=150,
        ),
        Expect(
            "The worker has CPU to spare: seconds used in more than three",
            lambda run: run["broken-300"].usage["app"].cpu_s,
            at_most=2,
        ),
        Expect(
            "The loop is not the trouble: mean lag in ms",
            lambda run: run["broken-300"].mean("loop_lag_ms"),
            at_most=50,
        ),
        Expect(
            "PostgreSQL's connections are open but idle: mean number idle in transaction",
            lambda run: run["broken-300"].mean("server_idle_in_transaction"),
            at_least=7,
        ),
        Expect(
            "The mean number that are active",
            lambda run: run["broken-300"].mean("server_active"),
            at_most=2,
        ),
        Expect(
            "A full pool slows every request alike: p99 ÷ p50",
            lambda run: tail_ratio(run, "broken-300"),
            at_most=1.5,
        ),
        Expect(
            "Handlers outlive their clients: still waiting for the pool when the last has gone",
            lambda run: run["more-files"].gauge("pool_waiting")[-1],
            at_least=100,
        ),
        Expect(
            "With more descriptors there is no 502",
            lambda run: run["more-files"].statuses[502],
            equals=0,
        ),
        Expect(
            "There are 504s in their place",
            lambda run: run["more-files"].statuses[504],
            at_least=300,
        ),
        Expect(
            "Fixed, nothing fails at 50, 300 or 500 clients",
            lambda run: sum(run[f"fixed-{clients}"].failed for clients in (50, 300, 500)),
            equals=0,
        ),
        Expect(
            "And 500 clients are served: answers a second",
            lambda run: served(run, "fixed-500"),
            at_least=400,
        ),
    ],
    hints=(
        "The 502s come last. Start at 300 clients: at which step do requests wait?",
        "The pool is full and PostgreSQL is idle. What are the connections' holders doing?",
        "Give the connection back before you call the payment provider.",
    ),
)
