from shop.routes import PAYMENT, PRODUCT
from underload.lab import Expect, Lab, Results, Variant


def bystander_p50(run: Results, variant: str) -> float:
    return run[variant].route("product").p50_ms


LAB = Lab(
    title="One blocking call stalls a route that never makes it",
    order=1,
    core=True,
    settings={
        "code": "broken.py",
        "aiomonitor": True,
        "payments": True,
        "payments.delay": 0.1,
        "payment.clients": 4,
        "product.rate": 20,
        "load.timeout": 10,
        "load.warmup": 0.1,  # the first call imports modules, which also blocks the loop
    },
    routes=[PAYMENT, PRODUCT],
    focus="product",
    variants=[
        Variant("broken", "requests.get in async def", role="before", script="sample_the_stack"),
        Variant("uvloop", "a faster event loop", {"uvicorn.loop": "uvloop"}),
        Variant(
            "fixed", "httpx.AsyncClient", {"code": "fixed.py"}, role="after", based_on="broken"
        ),
        Variant(
            "threaded",
            "a plain def, run in a thread",
            {"code": "threaded.py"},
            role="after",
            based_on="broken",
        ),
    ],
    piles_up_at="loop",
    expectations=[
        Expect(
            "Awaiting the call makes the product page faster at p50, by a factor",
            lambda run: bystander_p50(run, "broken") / bystander_p50(run, "fixed"),
            at_least=10,
        ),
        Expect(
            "So does running it in a thread",
            lambda run: bystander_p50(run, "broken") / bystander_p50(run, "threaded"),
            at_least=10,
        ),
        Expect(
            "On uvloop the product page is still slower than fixed, by a factor",
            lambda run: bystander_p50(run, "uvloop") / bystander_p50(run, "fixed"),
            at_least=10,
        ),
        Expect(
            "aiomonitor names the blocking line",
            lambda run: run["broken"].notes["stacktrace"],
            matches=r'broken\.py", line \d+, in read_payment\s+response = requests\.get',
        ),
        Expect(
            "The loop runs late by a whole call to the provider or more, in ms",
            lambda run: run["broken"].peak("loop_lag_ms"),
            at_least=90,
        ),
        Expect(
            "The blocked worker is mostly asleep: its share of one core",
            lambda run: run["broken"].usage["app"].cpu_s / run["broken"].window_s[1],
            at_most=0.4,
        ),
        Expect(
            "Blocked, payments go one at a time: answers a second",
            lambda run: run["broken"].route("payment").goodput,
            at_least=6,
            at_most=10,
        ),
        Expect(
            "Fixed, they overlap: answers a second",
            lambda run: run["fixed"].route("payment").goodput,
            at_least=25,
        ),
        Expect(
            "The stalled loop fills the pool as well: connections in use",
            lambda run: run["broken"].peak("pool_in_use"),
            at_least=8,
        ),
        Expect(
            "A product page waits through several turns of the loop: p50 in ms",
            lambda run: bystander_p50(run, "broken"),
            at_least=700,
        ),
        Expect(
            "No request fails, before or after",
            lambda run: sum(run[name].failed for name in ("broken", "fixed", "threaded")),
            equals=0,
        ),
    ],
    hints=(
        "The slow route is not the guilty one. What do the two routes share?",
        "Under load, type `stacktrace` at aiomonitor a few times and look for your own file.",
        "Inside async def, anything that waits must be awaited, or be sent to a thread.",
    ),
)
