"""What the ASGI server imports: the lab's application, with the instruments round it.

They are attached here so that the code that learners read and copy never mentions them.
"""

import asyncio
import faulthandler
import math
import os
import re
import signal
import time
from contextlib import ExitStack, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from underload.probe import Probe

STARTED = Path(os.environ["UNDERLOAD_STARTED"])
DATABASE_PENDING = Path(os.environ["UNDERLOAD_PENDING"])
LIBRARY_IMPORT = re.compile(
    rb"^(?:from|import) ((?:aiohttp|asyncpg|fastapi|httpx|psycopg|requests|sqlalchemy)\b[\w.]*)",
    re.MULTILINE,
)


def _load(module: str) -> ASGIApp:
    """The module may connect as it is imported, so only its libraries can load ahead of time."""
    if (found := find_spec(module)) and found.origin:
        for library in LIBRARY_IMPORT.findall(Path(found.origin).read_bytes()):
            with suppress(ImportError):  # the module's own import will raise it, with the line
                import_module(library.decode())
    if "UNDERLOAD_AIOMONITOR" in os.environ:
        import_module("aiomonitor")
    while DATABASE_PENDING.exists():
        time.sleep(0.005)
    application: ASGIApp = import_module(module).app
    return application


# Shows where an application is stuck. A process that has not come this far ignores the signal.
faulthandler.register(signal.SIGURG, file=2)

served = _load(os.environ["UNDERLOAD_MODULE"])
if journal := os.environ.get("UNDERLOAD_JOURNAL"):
    served = Probe(served, journal=Path(journal), keep_mb=math.inf)


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] != "lifespan":
        return await served(scope, receive, send)

    async def announce(message: Message) -> None:
        await send(message)
        if message["type"] == "lifespan.startup.complete":
            (STARTED / str(os.getpid())).touch()

    with ExitStack() as instruments:
        if address := os.environ.get("UNDERLOAD_AIOMONITOR"):
            _start_aiomonitor(instruments, *address.split())
        await served(scope, receive, announce)


def _start_aiomonitor(instruments: ExitStack, host: str, port: str, web_port: str) -> None:
    import aiomonitor

    # Workers would share the ports without a word, so only the first one gets a monitor.
    with suppress(FileExistsError):
        (STARTED.parent / f"monitored-{os.getpgrp()}").touch(exist_ok=False)
        monitor = aiomonitor.start_monitor(
            asyncio.get_running_loop(),
            host=host,
            port=int(port),
            webui_port=int(web_port),
            console_enabled=False,  # a Python prompt with no password
        )
        instruments.enter_context(monitor)
