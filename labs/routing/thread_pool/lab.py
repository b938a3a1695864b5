from shop.routes import HEALTH, PAYMENT
from underload.lab import Expect, Lab, Results, Route, Variant

CURRENCY = Route("currency", "/currency", lambda _, body: body == "EUR")
DISK = Route("disk", "/disk", lambda _, body: body["free"] >= 0)

RUSH = {"payment.clients": 200}


def p50(run: Results, variant: str, route: str) -> float:
    return run[variant].route(route).p50_ms


LAB = Lab(
    title="The 41st def request waits, and so does the health check",
    order=1,
    core=True,
    settings={
        "code": "broken.py",
        "postgres": False,
        "payments": True,
        "payments.delay": 0.5,
        "payment.clients": 80,
        "payment.ramp": 0.5,
        "load.duration": 2,
        # The bystanders begin once every payment client has joined.
        **{f"{route}.rate": 10 for route in ("health", "currency", "disk")},
        **{f"{route}.start": 0.6 for route in ("health", "currency", "disk")},
    },
    routes=[PAYMENT, HEALTH, CURRENCY, DISK],
    focus="health",
    variants=[
        Variant("broken", "80 clients on 40 threads", role="before", script="count_threads"),
        Variant(
            "forty-one",
            "41 payments at once, and nothing else",
            {
                "payment.clients": 41,
                "payment.requests": 41,
                "payment.ramp": None,
                **{f"{route}.rate": None for route in ("health", "currency", "disk")},
            },
        ),
        Variant(
            "more-threads",
            "a limit of 100",
            {"code": "more_threads.py", "app.threads": 100},
            based_on="broken",
        ),
        Variant("more-threads-rush", "200 clients on 100 threads", RUSH),
        Variant("fixed", "async I/O", {"code": "fixed.py"}, role="after", based_on="broken"),
        Variant("fixed-rush", "200 clients on no threads", RUSH),
    ],
    piles_up_at="routing",
    expectations=[
        Expect(
            "Threads in use stop at", lambda run: run["broken"].peak("threads_in_use"), equals=40
        ),
        Expect(
            "The service can say so itself",
            lambda run: run["broken"].notes["GET /threads"],
            matches=r'"limit":40\b.*"waiting":[1-9]',
        ),
        Expect(
            "Of 41 payments at once, those that take two calls' time",
            lambda run: sum(request.ms > 950 for request in run["forty-one"].requests),
            equals=1,
        ),
        Expect(
            "80 clients on 40 threads double a payment's 500 ms: p50",
            lambda run: p50(run, "broken", "payment"),
            at_least=700,
            at_most=1500,
        ),
        Expect(
            "The health check waits for a thread: p50 in ms",
            lambda run: p50(run, "broken", "health"),
            at_least=200,
        ),
        Expect(
            "So does an async route with a def dependency: p50 in ms",
            lambda run: p50(run, "broken", "currency"),
            at_least=100,
        ),
        Expect(
            "asyncio.to_thread has other threads: it beats the health check by a factor",
            lambda run: p50(run, "broken", "health") / p50(run, "broken", "disk"),
            at_least=10,
        ),
        Expect(
            "The loop is on time: mean lag in ms",
            lambda run: run["broken"].mean("loop_lag_ms"),
            at_most=100,
        ),
        Expect(
            "100 threads are enough for 80 clients: the health check gains a factor",
            lambda run: p50(run, "broken", "health") / p50(run, "more-threads", "health"),
            at_least=5,
        ),
        Expect(
            "With 200 clients it waits again: p50 in ms",
            lambda run: p50(run, "more-threads-rush", "health"),
            at_least=200,
        ),
        Expect(
            "With async I/O the health check gains a factor",
            lambda run: p50(run, "broken", "health") / p50(run, "fixed", "health"),
            at_least=10,
        ),
        Expect(
            "At 200 clients it beats 100 threads by a factor",
            lambda run: p50(run, "more-threads-rush", "health") / p50(run, "fixed-rush", "health"),
            at_least=10,
        ),
        Expect(
            "And a payment takes little more than the provider's 500 ms: p50",
            lambda run: p50(run, "fixed-rush", "payment"),
            at_most=750,
        ),
        Expect(
            "No request fails, before or after",
            lambda run: run["broken"].failed + run["fixed"].failed + run["fixed-rush"].failed,
            equals=0,
        ),
    ],
    hints=(
        "The loop is on time and the health check does no work. What does it need before it runs?",
        "Ask /threads under load. Every def handler and def dependency draws on that one limit.",
        "Await the provider in an async def, and make what never blocks async def too.",
    ),
)
