"""Time each way to move 10,000 orders through FastAPI, with no server, and print it as JSON.

The figure is CPU time on the event loop's thread, the least of a few tries.
"""

import asyncio
import cProfile
import gc
import json
import math
import pstats
import time
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx
import orjson
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, ORJSONResponse
from pydantic import BaseModel, TypeAdapter

ROUNDS = 4


class Order(BaseModel):
    id: int
    product_id: int
    quantity: int
    reference: str
    status: str
    placed_at: datetime


ORDERS = TypeAdapter(list[Order])
ROWS: list[dict[str, Any]] = [
    {
        "id": n,
        "product_id": n % 1000 + 1,
        "quantity": 1,
        "reference": f"order-{n}",
        "status": "placed",
        "placed_at": datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=n),
    }
    for n in range(1, 10_001)
]
EXPECTED = ORDERS.dump_json(ORDERS.validate_python(ROWS))


async def dicts() -> list[dict[str, Any]]:
    return ROWS


async def models() -> list[Order]:
    return [Order(**row) for row in ROWS]


def models_in_a_thread() -> list[Order]:
    return [Order(**row) for row in ROWS]


async def constructed() -> list[Order]:
    return [Order.model_construct(**row) for row in ROWS]


async def encoded() -> Response:
    return Response(orjson.dumps(ROWS), media_type="application/json")


async def as_a_parameter(orders: list[Order]) -> int:
    return len(orders)


async def from_the_bytes(request: Request) -> int:
    return len(ORDERS.validate_json(await request.body()))


UNTYPED: dict[str, Any] = {"response_model": None}
TYPED: dict[str, Any] = {"response_model": list[Order]}
OUT: dict[str, tuple[Any, dict[str, Any]]] = {
    "Models, no response model": (models, UNTYPED),
    "Models, no response model, ORJSONResponse": (
        models,
        UNTYPED | {"response_class": ORJSONResponse},
    ),
    "Dicts, no response model": (dicts, UNTYPED),
    "Models, no response model, plain def": (models_in_a_thread, UNTYPED),
    "Models": (models, TYPED),
    "Models, JSONResponse": (models, TYPED | {"response_class": JSONResponse}),
    "Models, ORJSONResponse": (models, TYPED | {"response_class": ORJSONResponse}),
    "Models from model_construct": (constructed, TYPED),
    "Dicts": (dicts, TYPED),
    "Bytes from orjson.dumps": (encoded, TYPED),
}
IN: dict[str, Any] = {"parameter": as_a_parameter, "validate_json": from_the_bytes}


async def timed(handler: Any, options: dict[str, Any], body: bytes) -> tuple[float, bytes]:
    app = FastAPI()
    app.post("/", **options)(handler)
    async with httpx.AsyncClient(
        transport=httpx.ASGITransport(app), headers={"content-type": "application/json"}
    ) as client:
        began = time.thread_time()
        answer = await client.post("http://shop/", content=body)
        return round((time.thread_time() - began) * 1000, 1), answer.content


async def profiled() -> dict[str, dict[str, float]]:
    """The calls to each stage of the slow way, and the time in it and in what it calls."""
    with cProfile.Profile() as profile:
        await timed(models, UNTYPED, b"")
    found = pstats.Stats(profile).get_stats_profile().func_profiles
    stages = {
        "the handler": "models",
        "jsonable_encoder": "jsonable_encoder",
        "json.dumps": "dumps",
    }
    return {
        stage: {
            "calls": int(found[name].ncalls.partition("/")[0]),
            "ms": round(found[name].cumtime * 1000),
        }
        for stage, name in stages.items()
    }


async def main() -> None:
    gc.disable()  # a full collection would land on one way or another by chance
    sending, receiving = dict.fromkeys(OUT, math.inf), dict.fromkeys(IN, math.inf)
    for _ in range(ROUNDS):  # in turn, so that a slow spell does not fall on one way alone
        for way, (handler, options) in OUT.items():
            ms, content = await timed(handler, options, b"")
            assert ORDERS.dump_json(ORDERS.validate_json(content)) == EXPECTED, way
            sending[way] = min(sending[way], ms)
        for way, handler in IN.items():
            ms, content = await timed(handler, {}, EXPECTED)
            assert json.loads(content) == len(ROWS), way
            receiving[way] = min(receiving[way], ms)
    print(json.dumps({"out": sending, "in": receiving, "profile": await profiled()}))


if __name__ == "__main__":
    asyncio.run(main())
