"""Someone else's service, which takes DELAY seconds over every answer, however many it is asked."""

import asyncio
import os
import sys
import time

from aiohttp import web

DELAY = float(os.environ.get("DELAY", "0.1"))

# For the grader: every answer that was given, and the references that get an unusual one.
ledger: list[tuple[str, float]] = []
unusual: dict[str, str] = {}


async def payment(request: web.Request) -> web.Response:
    reference = request.match_info["reference"]
    await asyncio.sleep(0 if reference in unusual else DELAY)
    ledger.append((reference, time.monotonic()))
    return web.json_response({"reference": reference, "status": unusual.get(reference, "paid")})


async def audit(request: web.Request) -> web.Response:
    unusual.update(await request.json())
    return web.json_response(ledger)


if __name__ == "__main__":
    app = web.Application()
    app.router.add_get("/payments/{reference}", payment)
    app.router.add_post("/payments/{reference}", payment)
    app.router.add_post("/audit", audit)
    web.run_app(app, host=sys.argv[1], port=int(sys.argv[2]), backlog=2048, access_log=None)
