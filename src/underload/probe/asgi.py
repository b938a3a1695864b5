"""The probe as the server sees it: an ASGI application round the real one."""

import sys
from asyncio import get_running_loop
from collections.abc import Awaitable, Callable, MutableMapping
from pathlib import Path
from typing import Any

from underload.probe import hooks
from underload.probe.failure import describe
from underload.probe.journal_file import JournalFile
from underload.probe.recorder import Line, Recorder
from underload.probe.trace import RESPONDING, SENDING, Trace, current

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]

_BODIES = ("http.response.body", "http.response.pathsend")
_LONGEST_ID = 64


class Probe:
    """Wrap an application, or add this to it as middleware.

    Each worker keeps up to `keep_mb` of its recent past in the folder `journal`, which
    `underload load` and `underload diagnose` read. `prometheus` also updates metrics in
    prometheus-client's default registry.
    """

    def __init__(
        self,
        app: Application,
        journal: str | Path | None = None,
        *,
        prometheus: bool = False,
        keep_mb: float = 32,
    ) -> None:
        if not (journal or prometheus):
            raise ValueError("The probe needs a journal folder, prometheus=True, or both.")
        if not keep_mb > 0:
            raise ValueError(f"keep_mb must be above 0, not {keep_mb}.")
        self.app = app
        self._folder = Path(journal).absolute() if journal else None
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
        self._most_bytes = keep_mb * 1e6
        self._export: Callable[[Line], None] | None = None
        if prometheus:
            from underload.probe.prometheus import export

            self._export = export
        self._recorder: Recorder | None = None
        self._modules_seen = 0
        self._hook_new_libraries()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Started by the first call: threads do not survive a fork, and Daphne has no lifespan.
        recorder = self._recorder
        if recorder is None or recorder.closed or recorder.loop is not get_running_loop():
            file = JournalFile(self._folder, self._most_bytes) if self._folder else None
            recorder = self._recorder = Recorder(file, self._export)
        self._hook_new_libraries()
        if scope["type"] == "lifespan":
            return await self._lifespan(recorder, scope, receive, send)
        if scope["type"] != "http":
            return await self._websocket(scope, receive, send)

        request_id = ""
        for name, value in scope["headers"]:
            if name == b"x-request-id":
                request_id = value[:_LONGEST_ID].decode("latin-1")
                break
        trace = recorder.begin(request_id, scope)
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
            await self.app(scope, receive, watched_send)
        except Exception as error:
            trace.error = describe(error)
            raise
        finally:
            recorder.in_flight -= 1
            trace.end()
            if not succeeded:
                recorder.failed(trace, status)

    async def _websocket(self, scope: Scope, receive: Receive, send: Send) -> None:
        trace = Trace.unmarked(scope)
        current.set(trace)
        try:
            await self.app(scope, receive, send)
        finally:
            trace.end()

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
