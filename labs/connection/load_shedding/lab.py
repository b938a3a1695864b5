from shop.routes import PRODUCT
from underload.lab import Expect, Lab, Results, Variant


def share_of_capacity(run: Results, variant: str) -> float:
    """Capacity is the goodput of the `capacity` variant: a pool never idle, and nobody leaving."""
    return run[variant].route("product").goodput / run["capacity"].goodput


def served_late_in_the_rush(run: Results, variant: str) -> float:
    """Not always 0: a request that comes just as a connection is freed can jump the queue."""
    late = run[variant].route("product").between(2, 3)
    return late.ok / late.sent


def served(run: Results, variant: str) -> int:
    return run[variant].route("product").ok


LAB = Lab(
    title="Twice the load, and almost nobody is served",
    order=3,
    core=True,
    settings={
        "code": "broken.py",
        "app.pool_size": 10,
        "app.pool_timeout": 30.0,
        "app.max_in_flight": 20,
        "load.rate": 200,
        "load.timeout": 0.5,
        "load.duration": 3,
    },
    routes=[PRODUCT],
    focus="product",
    variants=[
        Variant("broken", "twice capacity", role="before", script="come_late"),
        Variant(
            "capacity",
            "20 clients that take turns",
            {"load.rate": None, "load.clients": 20, "load.ramp": 0.1},
        ),
        Variant("bigger-pool", "half as many again", {"app.pool_size": 15}, based_on="broken"),
        Variant(
            "longer-timeout", "clients wait twice as long", {"load.timeout": 1}, based_on="broken"
        ),
        Variant(
            "cancel",
            "cancel on disconnect",
            {"code": "cancelling.py"},
            based_on="broken",
            script="come_late",
        ),
        Variant(
            "uvicorn-limit",
            "--limit-concurrency",
            {"uvicorn.limit_concurrency": 20},
            role="after",
            based_on="broken",
            script="come_among_idle_connections",
        ),
        Variant(
            "fixed",
            "admission control",
            {"code": "fixed.py"},
            role="after",
            based_on="broken",
            script="come_among_idle_connections",
        ),
    ],
    piles_up_at="pool",
    expectations=[
        Expect(
            "Capacity is a little under 100 answers a second",
            lambda run: run["capacity"].goodput,
            at_least=75,
            at_most=100,
        ),
        Expect(
            "At twice capacity, goodput is at most 45% of capacity",
            lambda run: share_of_capacity(run, "broken"),
            at_most=0.45,
        ),
        Expect(
            "Almost nobody who comes in the last second is served",
            lambda run: served_late_in_the_rush(run, "broken"),
            at_most=0.1,
        ),
        Expect(
            "The service refuses nobody: every failure is a client that left",
            lambda run: list(run["broken"].errors),
            equals=["client_timeout"],
        ),
        Expect(
            "uvicorn sets no limit: far more requests are in flight than the pool can serve",
            lambda run: run["broken"].peak("in_flight"),
            at_least=150,
        ),
        Expect(
            "The queries run on after the last client has left",
            lambda run: run["broken"].notes["after the last client left"],
            matches=r"active +\| +\d+",
        ),
        Expect(
            "Latecomers wait behind them: p50 in ms",
            lambda run: run["broken"].route("latecomer").p50_ms,
            at_least=1000,
        ),
        Expect(
            "A bigger pool and a longer timeout each serve more at first",
            lambda run: (
                min(served(run, "bigger-pool"), served(run, "longer-timeout"))
                / served(run, "broken")
            ),
            at_least=1.3,
        ),
        Expect(
            "And each ends by serving almost nobody",
            lambda run: max(
                served_late_in_the_rush(run, variant)
                for variant in ("bigger-pool", "longer-timeout")
            ),
            at_most=0.15,
        ),
        Expect(
            "Cancelling abandoned requests does not restore goodput",
            lambda run: share_of_capacity(run, "cancel"),
            at_most=0.6,
        ),
        Expect(
            "But it cuts the latecomers' wait to a fraction",
            lambda run: (
                run["cancel"].route("latecomer").p50_ms / run["broken"].route("latecomer").p50_ms
            ),
            at_most=0.35,
        ),
        Expect(
            "With --limit-concurrency, goodput is at least 90% of capacity",
            lambda run: share_of_capacity(run, "uvicorn-limit"),
            at_least=0.9,
        ),
        Expect(
            "But 20 idle connections make it refuse a lone request",
            lambda run: run["uvicorn-limit"].route("latecomer").statuses[503],
            equals=1,
        ),
        Expect(
            "With admission control, goodput is at least 90% of capacity",
            lambda run: share_of_capacity(run, "fixed"),
            at_least=0.9,
        ),
        Expect(
            "Those that it does not serve get a 503, not a timeout",
            lambda run: run["fixed"].errors["http_503"] / run["fixed"].failed,
            at_least=0.95,
        ),
        Expect(
            "Idle connections make no difference to it",
            lambda run: run["fixed"].route("latecomer").ok,
            equals=1,
        ),
    ],
    hints=(
        "The pool is busy to the end. Who is still waiting for the answers that it produces?",
        "Half of this load cannot be served. At present the queue decides which half.",
        "Count the requests in flight, and answer 503 at once beyond about twice the pool's size.",
    ),
)
