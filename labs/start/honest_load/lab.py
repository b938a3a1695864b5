from shop.routes import PRODUCT
from underload.lab import Expect, Lab, Results, Variant


def slow(run: Results, variant: str) -> int:
    return sum(request.ms > 500 for request in run[variant].requests)


def client_cpu(run: Results, variant: str) -> float:
    return run[variant].generator_cpu_s / run[variant].sent


LAB = Lab(
    title="A load test hides a stall, or measures itself",
    order=2,
    settings={
        "code": "service.py",
        "load.clients": 1,
        "load.pause": 0.004,  # with the answer's own time, about 200 requests a second
        "load.duration": 3,
        "load.timeout": 20,
    },
    routes=[PRODUCT],
    variants=[
        Variant("closed", "ask, wait, ask again", role="before", script="load_through_a_stall"),
        Variant(
            "open",
            "send on time, whatever happens",
            {"load.clients": None, "load.pause": None, "load.rate": 200},
            role="after",
            script="load_through_a_stall",
        ),
        Variant("paced", "a timetable, one connection", script="pace_through_a_stall"),
        Variant(
            "aiohttp",
            "one shared session",
            {"load.clients": 200, "load.pause": None, "load.duration": 1},
            based_on="closed",
        ),
        Variant("httpx-shared", "one shared client", script="share_one_httpx_client"),
        Variant("httpx-each", "a client for each user", script="use_an_httpx_client_each"),
    ],
    piles_up_at="database",
    expectations=[
        Expect(
            "The closed loop meets the stall once: requests over 500 ms",
            lambda run: slow(run, "closed"),
            equals=1,
        ),
        Expect(
            "The open loop meets it 200 × 0.5 times, or somewhat more",
            lambda run: slow(run, "open"),
            at_least=80,
            at_most=250,
        ),
        Expect(
            "The open loop's p99 is nearly the whole stall, in ms",
            lambda run: run["open"].p99_ms,
            at_least=850,
        ),
        Expect(
            "The closed loop's p99 is lower, by a factor",
            lambda run: run["open"].p99_ms / run["closed"].p99_ms,
            at_least=10,
        ),
        Expect(
            "The closed loop never makes a request wait for the pool",
            lambda run: run["closed"].peak("pool_in_use"),
            at_most=2,
        ),
        Expect(
            "The open loop builds a queue there",
            lambda run: run["open"].peak("pool_waiting"),
            at_least=120,
        ),
        Expect(
            "The paced test sends as many requests as the open loop",
            lambda run: run["paced"].sent / run["open"].sent,
            at_least=0.99,
            at_most=1.01,
        ),
        Expect(
            "Its p99 is higher from when requests were due than from when they left, by a factor",
            lambda run: run["paced"].notes["p99 since due, ms"] / run["paced"].p99_ms,
            at_least=10,
        ),
        Expect(
            "A shared httpx client takes more CPU a request than aiohttp, by a factor",
            lambda run: client_cpu(run, "httpx-shared") / client_cpu(run, "aiohttp"),
            at_least=10,
        ),
        Expect(
            "And more than an httpx client for each user",
            lambda run: client_cpu(run, "httpx-shared") / client_cpu(run, "httpx-each"),
            at_least=2,
        ),
        Expect(
            "It works harder than the service that it tests, by a factor",
            lambda run: (
                run["httpx-shared"].generator_cpu_s / run["httpx-shared"].usage["app"].cpu_s
            ),
            at_least=3,
        ),
        Expect(
            "With aiohttp the service works harder than the test: the same ratio",
            lambda run: run["aiohttp"].generator_cpu_s / run["aiohttp"].usage["app"].cpu_s,
            at_most=1,
        ),
        Expect(
            "No request fails in the stall",
            lambda run: sum(run[name].failed for name in ("closed", "open", "paced")),
            equals=0,
        ),
    ],
    hints=(
        "The service is the same in every variant. How many requests were sent during the stall?",
        "A client that waits for its answer stops testing just when the service stops answering.",
        "Send at a fixed rate, and time each request from when it was due.",
    ),
)
