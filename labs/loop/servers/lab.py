from shop.routes import HEALTH, PRODUCT
from underload.lab import Expect, Lab, Results, Variant

OTHERS = ("gunicorn", "hypercorn", "daphne")


def cost(run: Results, server: str, against: str, route: str = "health") -> float:
    microseconds = run["turns"].notes[route]
    return float(microseconds[server] / microseconds[against])


def other_server(name: str, title: str, changes: dict[str, str]) -> Variant:
    return Variant(
        name,
        title,
        {"server": name, "load.requests": 100, **changes},
        based_on="default",
        script="also_use_the_pool",
    )


LAB = Lab(
    title="The plain install of uvicorn spends CPU that it need not",
    order=3,
    settings={
        "code": "app.py",
        "probe": False,  # its own cost would be a good part of what is measured
        "uvicorn.loop": "asyncio",
        "uvicorn.http": "h11",
        "health.clients": 10,
        "load.requests": 5000,
        "load.duration": 10,  # only a bound: the count ends the load
        "load.warmup": 0.1,
    },
    routes=[HEALTH, PRODUCT],
    variants=[
        Variant("default", "asyncio and h11", role="before"),
        Variant(
            "both",
            "uvloop and httptools",
            {"uvicorn.loop": "uvloop", "uvicorn.http": "httptools"},
            role="after",
        ),
        Variant("turns", "every server, taking turns", based_on="default", script="take_turns"),
        other_server("gunicorn", "gunicorn's own ASGI worker", {"gunicorn.worker_class": "asgi"}),
        other_server("hypercorn", "Hypercorn", {}),
        other_server("daphne", "Daphne", {}),
    ],
    piles_up_at=None,  # the probe is off
    expectations=[
        Expect(
            "The plain install takes more CPU a request than uvloop with httptools, by a factor",
            lambda run: run["default"].cpu_ms_per_request() / run["both"].cpu_ms_per_request(),
            at_least=1.1,
        ),
        Expect(
            "The same, when the servers take turns",
            lambda run: cost(run, "default", "both"),
            at_least=1.3,
        ),
        Expect(
            "The parser matters more than the loop: CPU with uvloop alone against httptools alone",
            lambda run: cost(run, "uvloop", "httptools"),
            at_least=1.2,
        ),
        Expect(
            "The product page gains too, by a factor",
            lambda run: cost(run, "default", "both", "product"),
            at_least=1.05,
        ),
        Expect(
            "With its one query it costs more than the health check, by a factor",
            lambda run: (
                run["turns"].notes["product"]["both"] / run["turns"].notes["health"]["both"]
            ),
            at_least=1.2,
        ),
        Expect(
            "Hypercorn takes more CPU than uvloop with httptools, by a factor",
            lambda run: cost(run, "hypercorn", "both"),
            at_least=1.5,
        ),
        Expect("So does Daphne", lambda run: cost(run, "daphne", "both"), at_least=1.5),
        Expect(
            "Every server answers the load with no failure",
            lambda run: (
                run["turns"].notes["failed"]
                + sum(run[name].route("health").failed for name in ("default", "both", *OTHERS))
            ),
            equals=0,
        ),
        Expect(
            "gunicorn and Hypercorn run the lifespan: product pages served",
            lambda run: run["gunicorn"].route("product").ok + run["hypercorn"].route("product").ok,
            equals=2,
        ),
        Expect(
            "Daphne does not: connections to PostgreSQL",
            lambda run: run["daphne"].notes["connections"],
            equals=0,
        ),
        Expect(
            "So its product page is a 500", lambda run: run["daphne"].errors["http_500"], equals=1
        ),
    ],
    hints=(
        "The handler does nothing, and the worker is still busy. What else runs in that process?",
        "uvicorn picks its loop and its HTTP parser from what is installed, without a word.",
        "Install uvicorn[standard], and start it with --loop uvloop --http httptools.",
    ),
)
