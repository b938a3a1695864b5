"""The probe as the server sees it: an ASGI application round the real one."""

import sys
from asyncio import get_running_loop
from collections.abc import Awaitable, Callable, MutableMapping
from pathlib import Path
from typing import Any

from underload.probe import hooks
from underload.probe.failure import describe
from underload.probe.recorder import Recorder
from underload.probe.trace import RESPONDING, SENDING, UNTRACED, current

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]

_BODIES = ("http.response.body", "http.response.pathsend")


class Probe:
    """Wrap a whole application. Each worker that serves it keeps a file in `journal`.

    Every request counts in the gauges. Those with an `x-request-id` header are also traced.
    """

    def __init__(self, app: Application, journal: Path) -> None:
        self.app = app
        self._folder = Path(journal).absolute()
        self._folder.mkdir(parents=True, exist_ok=True)
        self._recorder: Recorder | None = None
        self._modules_seen = 0
        self._hook_new_libraries()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Started by the first call: threads do not survive a fork, and Daphne has no lifespan.
        recorder = self._recorder
        if recorder is None or recorder.closed or recorder.loop is not get_running_loop():
            recorder = self._recorder = Recorder(self._folder)
        self._hook_new_libraries()
        if scope["type"] == "lifespan":
            return await self._lifespan(recorder, scope, receive, send)
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        trace = UNTRACED
        for name, value in scope["headers"]:
            if name == b"x-request-id":
                trace = recorder.begin(value.decode("latin-1"))
                break
        # Never reset: the task ends with the request, and its last turn is credited after that.
        current.set(trace)
        status = 0
        succeeded = False

        async def watched_send(message: Message) -> None:
            nonlocal status, succeeded
            kind = message["type"]
            if kind == "http.response.start":
                status = message["status"]
                await send(message)
                trace.mark(RESPONDING)
                return
            trace.mark(SENDING)
            try:
                await send(message)
                if kind in _BODIES and not message.get("more_body"):
                    succeeded = status < 400
                    trace.close()
            finally:
                trace.mark(-SENDING)

        recorder.in_flight += 1
        try:
            await self.app(scope, receive, send if trace is UNTRACED else watched_send)
        except Exception as error:
            if trace is not UNTRACED:
                trace.error = describe(error)
            raise
        finally:
            recorder.in_flight -= 1
            trace.close()
            if trace.error and not succeeded:
                recorder.failed(trace, *trace.error)

    async def _lifespan(
        self, recorder: Recorder, scope: Scope, receive: Receive, send: Send
    ) -> None:
        async def watched_send(message: Message) -> None:
            if message["type"] == "lifespan.startup.complete":
                self._hook_new_libraries()
            else:  # the server may now die by its signal, without running exit handlers
                recorder.close()
            await send(message)

        await self.app(scope, receive, watched_send)

    def _hook_new_libraries(self) -> None:
        if len(sys.modules) != self._modules_seen:
            self._modules_seen = len(sys.modules)
            hooks.install()
