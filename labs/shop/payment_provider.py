"""Someone else's service, which takes DELAY seconds over every answer, however many it is asked."""

import asyncio
import os
import sys

from aiohttp import web

DELAY = float(os.environ.get("DELAY", "0.1"))


async def payment(request: web.Request) -> web.Response:
    await asyncio.sleep(DELAY)
    return web.json_response({"reference": request.match_info["reference"], "status": "paid"})


if __name__ == "__main__":
    app = web.Application()
    app.router.add_get("/payments/{reference}", payment)
    app.router.add_post("/payments/{reference}", payment)
    web.run_app(app, host=sys.argv[1], port=int(sys.argv[2]), backlog=2048, access_log=None)
