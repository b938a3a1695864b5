import os
from dataclasses import replace

from shop.routes import HEALTH, PRODUCT, PRODUCTS, is_product
from underload.lab import Expect, Lab, Results, Route, Variant

MOST_CORES = 8  # 17 workers already take most of a gigabyte
USABLE = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
CORES = min(USABLE, MOST_CORES)

# Named in words, because Docker's machine may not have as many cores as the one that judges.
WORKERS = {"1": 1, "2": 2, **({"cores": CORES} if CORES > 2 else {}), "many": 2 * CORES + 1}

MATERIALS = ("Coper", "Enamle", "Steal", "Ston", "Wallnut")
THINGS = ("bowel", "grindr", "jugg", "ketle", "ladel", "pann", "trey")
PRICE_LIST = [line % PRODUCTS + 1 for line in range(10_000)]


def misspelt(n: int) -> dict[str, str]:
    return {"text": f"{MATERIALS[n % 5]} {THINGS[n % 7]} {n}"}


SEARCH = Route("search", "/search", is_product, method="POST", body=misspelt, cycle=35)
MATCH = Route(
    "price_list",
    "/price-lists",
    lambda _, body: body == PRICE_LIST,
    method="POST",
    body=lambda _: [misspelt(n) for n in PRICE_LIST],
)


def by_workers(route: str, changes: dict[str, float | None]) -> list[Variant]:
    return [
        Variant(
            f"{route}-{name}",
            "one worker" if count == 1 else f"{count} workers",
            {**changes, "uvicorn.workers": count},
            based_on=None if count == 1 else f"{route}-1",
            series=route,
            swept="uvicorn.workers",
        )
        for name, count in WORKERS.items()
    ]


ONE, TWO, *MORE = by_workers("search", {})


def cores_used(run: Results, variant: str) -> float:
    seconds = max(request.ended_s for request in run[variant].requests)
    return run[variant].usage["app"].cpu_s / seconds


def cost_against_one(run: Results, variant: str) -> float:
    return run[variant].cpu_ms_per_request() / run["search-1"].cpu_ms_per_request()


def each_worker(run: Results, variant: str, total: float) -> float:
    return total / int(run[variant].settings["uvicorn.workers"])


LAB = Lab(
    title="One worker uses one core, and more workers than cores buy nothing",
    order=2,
    settings={
        "code": "app.py",
        "postgres.max_connections": 200,  # for the biggest sweep's 17 pools
        "app.query_seconds": 0.1,
        "search.clients": 16,
        "load.duration": 1.5,
        "load.timeout": 10,
        "load.keepalive": False,  # with it on, one worker can end up with all the clients
    },
    routes=[SEARCH, PRODUCT, MATCH, HEALTH],
    variants=[
        replace(ONE, role="before"),
        replace(TWO, role="after"),
        *MORE,
        *by_workers("product", {"search.clients": None, "product.clients": 10, "load.duration": 1}),
        Variant(
            "timeout",
            "gunicorn, and one very long computation",
            {
                "server": "gunicorn",
                "gunicorn.timeout": 3,
                "gunicorn.preload": True,  # or a slow import could use up so short a timeout
                "nginx": True,
                "app.query_seconds": 4.2,
                "product.clients": None,
            },
            based_on="product-1",
            script="outlast_the_timeout",
        ),
        Variant(
            "stop-start",
            "a deploy that stops the server, then starts it",
            {"product.clients": None},
            based_on="product-2",
            script="stop_then_start",
        ),
        Variant("sighup", "a deploy that replaces workers one by one", script="hang_up"),
    ],
    piles_up_at="loop",
    expectations=[
        Expect(
            "One worker uses one core at most, however long the queue",
            lambda run: cores_used(run, "search-1"),
            at_most=1.15,
        ),
        Expect(
            "Two workers share the searches: the busier one's part",
            lambda run: max(run["search-2"].by_worker.values()) / run["search-2"].sent,
            at_most=0.8,
        ),
        Expect(
            "A search costs about the same CPU with two workers as with one: the ratio",
            lambda run: cost_against_one(run, "search-2"),
            at_least=0.5,
            at_most=2,
        ),
        Expect(
            "Nor do 2 × cores + 1 workers make it cheaper",
            lambda run: cost_against_one(run, "search-many"),
            at_least=0.5,
        ),
        Expect(
            "One worker overlaps ten waits: product pages a second",
            lambda run: run["product-1"].goodput,
            at_least=60,
        ),
        Expect(
            "2 × cores + 1 workers serve no more of them: the ratio",
            lambda run: run["product-many"].goodput / run["product-1"].goodput,
            at_most=1.4,
        ),
        Expect(
            "Each worker holds a pool of its own: connections a worker",
            lambda run: each_worker(
                run, "product-many", run["product-many"].peak("server_connections")
            ),
            equals=10,
        ),
        Expect(
            "And memory of its own: the most workers against one, by a factor",
            lambda run: (
                run["product-many"].usage["app"].rss_mib / run["product-1"].usage["app"].rss_mib
            ),
            at_least=2,
        ),
        Expect(
            "No request fails in either sweep",
            lambda run: sum(
                run[f"{route}-{name}"].failed
                for route in ("search", "product")
                for name in ("1", "2", "many")
            ),
            equals=0,
        ),
        Expect(
            "Under gunicorn, a request that awaits may outlast the timeout of 3 s: its ms",
            lambda run: run["timeout"].route("product").with_cause(None).p50_ms,
            at_least=4000,
        ),
        Expect(
            "A request that holds the loop gets its worker killed",
            lambda run: run["timeout"].logs["app"],
            matches=r"\[CRITICAL\] WORKER TIMEOUT",
        ),
        Expect(
            "It gets a 502, and so does the bystander in that worker",
            lambda run: run["timeout"].errors["http_502"],
            equals=2,
        ),
        Expect(
            "A new worker then answers", lambda run: run["timeout"].route("health").ok, equals=1
        ),
        Expect(
            "uvicorn's own gunicorn worker is deprecated",
            lambda run: run["timeout"].notes["old worker class"],
            matches="`uvicorn.workers` module is deprecated",
        ),
        Expect(
            "Stopping and starting refuses connections",
            lambda run: run["stop-start"].errors["connection_refused"],
            at_least=3,
        ),
        Expect(
            "SIGHUP replaces both workers",
            lambda run: run["sighup"].notes["workers replaced"],
            equals=2,
        ),
        Expect(
            "And refuses none", lambda run: run["sighup"].errors["connection_refused"], equals=0
        ),
        # A worker that is leaving closes a connection that it has accepted and not yet read.
        Expect(
            "It loses next to nothing: failed requests",
            lambda run: run["sighup"].failed,
            at_most=2,
        ),
    ],
    hints=(
        "Compare the worker's CPU use with the machine's. Which of them is full?",
        "A search never waits, so there is nothing to await. How many cores can one process use?",
        "Run a worker for each core, with --workers.",
    ),
)
