from datetime import UTC, datetime, timedelta
from typing import Any

from shop.routes import HEALTH, new_order
from underload.lab import Expect, Lab, Results, Route, Variant

ORDERS = 10_000
NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)


def is_export(_: int, body: Any) -> bool:
    """Every id, and all of every 100th order: more would stall the generator's own loop."""
    return [order["id"] for order in body] == list(range(1, ORDERS + 1)) and all(
        order.items() >= {**new_order(order["id"]), "status": "placed"}.items()
        and datetime.fromisoformat(order["placed_at"]) == NEW_YEAR + timedelta(seconds=order["id"])
        for order in body[::100]
    )


def cpu(run: Results, variant: str, against: str) -> float:
    """Every variant gets the same requests, so totals can be compared."""
    return run[variant].usage["app"].cpu_s / run[against].usage["app"].cpu_s


def way(run: Results, name: str, against: str) -> float:
    return float(run["ways"].notes["out"][name] / run["ways"].notes["out"][against])


LAB = Lab(
    title="Turning one large answer into JSON stalls every other request",
    order=2,
    seed="orders.sql",
    settings={
        "code": "broken.py",
        "export.rate": 3,
        "health.rate": 50,
        "load.timeout": 10,
        "load.warmup": 0.1,
    },
    routes=[Route("export", "/orders", is_export), HEALTH],
    focus="health",
    variants=[
        Variant("broken", "no response model", role="before"),
        Variant("orjson", "ORJSONResponse", {"code": "usual_advice.py"}),
        Variant("fixed", "a response model", {"code": "fixed.py"}, role="after", based_on="broken"),
        Variant("postgres", "PostgreSQL writes the JSON", {"code": "in_postgres.py"}, role="after"),
        Variant(
            "ways", "other ways, timed with no server", based_on="broken", script="time_other_ways"
        ),
    ],
    piles_up_at="loop",
    expectations=[
        Expect(
            "A response model cuts the worker's CPU, by a factor",
            lambda run: cpu(run, "broken", "fixed"),
            at_least=1.3,
        ),
        Expect(
            "And the health check's mean latency",
            lambda run: (
                run["broken"].route("health").mean_ms / run["fixed"].route("health").mean_ms
            ),
            at_least=1.5,
        ),
        Expect(
            "With no response model, one export calls jsonable_encoder this often",
            lambda run: run["ways"].notes["profile"]["jsonable_encoder"]["calls"],
            at_least=100_000,
        ),
        Expect(
            "ORJSONResponse still takes more CPU than the response model, by a factor",
            lambda run: way(run, "Models, no response model, ORJSONResponse", "Models"),
            at_least=2,
        ),
        Expect(
            "FastAPI says that it is deprecated",
            lambda run: run["orjson"].logs["app"],
            matches="ORJSONResponse is deprecated",
        ),
        Expect(
            "JSON from PostgreSQL cuts the worker's CPU again, by a factor",
            lambda run: cpu(run, "fixed", "postgres"),
            at_least=1.5,
        ),
        Expect(
            "With no response model, plain dicts are slow too: against models with one",
            lambda run: way(run, "Dicts, no response model", "Models"),
            at_least=2,
        ),
        Expect(
            "A plain def leaves most of the work on the loop: its share",
            lambda run: way(
                run, "Models, no response model, plain def", "Models, no response model"
            ),
            at_least=0.5,
        ),
        Expect(
            "Naming JSONResponse loses the direct path: slower by a factor",
            lambda run: way(run, "Models, JSONResponse", "Models"),
            at_least=1.1,
        ),
        Expect(
            "With a response model, ORJSONResponse is no great gain: its cost against none",
            lambda run: way(run, "Models, ORJSONResponse", "Models"),
            at_least=0.7,
        ),
        Expect(
            "model_construct is slower than validating, by a factor",
            lambda run: way(run, "Models from model_construct", "Models"),
            at_least=1.1,
        ),
        Expect(
            "Encoding unchecked dicts yourself beats having them validated, by a factor",
            lambda run: way(run, "Dicts", "Bytes from orjson.dumps"),
            at_least=2,
        ),
        Expect(
            "No request fails",
            lambda run: sum(run[name].failed for name in ("broken", "orjson", "fixed", "postgres")),
            equals=0,
        ),
    ],
    hints=(
        "The export awaits its query properly. What happens after the handler returns?",
        "Profile a whole export, not only its handler, and count the calls.",
        "With a response model, Pydantic writes the JSON itself and jsonable_encoder never runs.",
    ),
)
