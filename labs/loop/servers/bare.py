"""The health check with no framework: all that ASGI asks of an application."""

from starlette.types import Receive, Scope, Send

BODY = b'{"status":"ok"}'
HEADERS = [
    (b"content-type", b"application/json"),
    (b"content-length", b"%d" % len(BODY)),
]


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "lifespan":  # one call, as long as the worker's life
        await receive()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await send({"type": "lifespan.shutdown.complete"})
    elif scope["type"] == "http":  # one call for each request
        await send(
            {"type": "http.response.start", "status": 200, "headers": HEADERS},
        )
        await send({"type": "http.response.body", "body": BODY})
