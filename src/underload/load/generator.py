"""The load generator: closed and open loops on aiohttp, with no retries."""

import asyncio
import itertools
import json
import resource
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp

from underload.load.flow import Flow, Route
from underload.record.traffic import percentile

HEARTBEAT_S = 0.01
TEXT_LIMIT = 300
OPEN_FILES = 16384


@dataclass(slots=True)
class Attempt:
    """One request. It is listed before it is sent, so however it ends it is counted once."""

    id: str
    route: str
    n: int
    sent: float  # time.monotonic()
    ended: float = 0
    status: int | None = None
    cause: str | None = "unfinished"
    text: str = "The measurement ended before the answer came."


def allow_many_sockets() -> None:
    """Each open request takes a descriptor, and the usual limit is 1,024."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if most == resource.RLIM_INFINITY else min(OPEN_FILES, most)
    resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


class _ConnectionLost(Exception):
    pass


async def _never_retry(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp repeats a GET after these errors, but not after one that it does not know."""
    try:
        return await handler(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _ConnectionLost(str(error)) from error


class Generator:
    def __init__(self, url: str, id_prefix: str = "") -> None:
        self.url = url
        self.attempts: list[Attempt] = []
        self.lags_s: list[float] = []  # how late its own timers fired
        self.bodies: dict[str, bytes] | None = None  # if given a dict: each answer, by attempt
        self._ids = (f"{id_prefix}{number}" for number in itertools.count())
        self._numbers: dict[str, Iterator[int]] = defaultdict(itertools.count)

    @property
    def lag_ms(self) -> float:
        """How late it ran, at p99."""
        return round(percentile(self.lags_s or [0], 99) * 1000, 2)

    @asynccontextmanager
    async def session(self, keepalive: bool = True) -> AsyncIterator[aiohttp.ClientSession]:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, force_close=not keepalive),
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=(_never_retry,),
        ) as session:
            yield session

    async def run(self, flows: Sequence[Flow], drain: float | None = None) -> tuple[float, float]:
        """Send the flows, and return the window in which they were sent.

        Answers are awaited for `drain` seconds more, or by default until each has timed out.
        """
        began = time.monotonic()
        duration = max(flow.duration for flow in flows)
        heartbeat = asyncio.create_task(self._heartbeat())
        tasks = [asyncio.create_task(self._flow(flow, began)) for flow in flows]
        try:
            done, _ = await asyncio.wait(tasks, timeout=None if drain is None else duration + drain)
        finally:
            for task in (heartbeat, *tasks):
                task.cancel()
            await asyncio.wait([heartbeat, *tasks])
        for task in done:
            task.result()
        is_counted_out = all(flow.requests for flow in flows)
        return began, min(
            began + duration, time.monotonic()
        ) if is_counted_out else began + duration

    def begin(self, route: Route, due: float | None = None) -> Attempt:
        """List a request that is about to be sent."""
        count = next(self._numbers[route.name])
        n = (count % route.cycle if route.cycle else count) + 1
        attempt = Attempt(next(self._ids), route.name, n, due or time.monotonic())
        self.attempts.append(attempt)
        return attempt

    async def send(
        self,
        session: aiohttp.ClientSession,
        route: Route,
        timeout: float,
        abort_after: float = 0,
        due: float | None = None,
    ) -> Attempt:
        attempt = self.begin(route, due)
        patience = min(timeout, abort_after or timeout)
        try:
            async with asyncio.timeout(attempt.sent + patience - time.monotonic()):
                content = await self._exchange(session, route, attempt)
        except TimeoutError:
            attempt.cause = "aborted" if patience == abort_after else "client_timeout"
            attempt.text = f"The client hung up after {patience:g} s."
        except (aiohttp.ClientError, _ConnectionLost) as error:
            attempt.cause, attempt.text = _cause(error), str(error)
        else:
            attempt.ended = time.monotonic()
            _judge_answer(attempt, route, content)
            if self.bodies is not None:
                self.bodies[attempt.id] = content
        finally:
            attempt.ended = attempt.ended or time.monotonic()
        return attempt

    async def _exchange(
        self, session: aiohttp.ClientSession, route: Route, attempt: Attempt
    ) -> bytes:
        headers = {**route.headers, "x-request-id": attempt.id}
        body = None
        if route.body:
            headers.setdefault("content-type", "application/json")
            body = route.body(attempt.n)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
        url = self.url + route.path.format(n=attempt.n)
        async with session.request(
            route.method, url, headers=headers, data=body, allow_redirects=False
        ) as response:
            attempt.status = response.status
            return await response.read()

    async def _flow(self, flow: Flow, began: float) -> None:
        start, end = began + flow.start, began + flow.duration
        tickets = iter(range(flow.requests)) if flow.requests else itertools.count()
        async with self.session(flow.keepalive) as session, asyncio.TaskGroup() as tasks:

            async def client(joins: float) -> None:
                await _sleep_until(joins)
                while time.monotonic() < end and next(tickets, None) is not None:
                    attempt = await self.send(session, flow.route, flow.timeout, flow.abort_after)
                    rest = flow.pause + (flow.backoff if attempt.cause else 0)
                    await _sleep_until(min(attempt.ended + rest, end))

            for number in range(flow.clients):
                tasks.create_task(client(start + flow.ramp * number / flow.clients))
            for ticket in tickets if flow.rate else ():
                if (due := start + ticket / flow.rate) >= end:
                    break
                await _sleep_until(due)
                self.lags_s.append(time.monotonic() - due)
                tasks.create_task(
                    self.send(session, flow.route, flow.timeout, flow.abort_after, due)
                )

    async def _heartbeat(self) -> None:
        while True:
            due = time.monotonic() + HEARTBEAT_S
            await _sleep_until(due)
            self.lags_s.append(time.monotonic() - due)


async def _sleep_until(moment: float) -> None:
    # uvloop's timers count whole milliseconds and can fire a fraction early.
    while (remaining := moment - time.monotonic()) > 0:
        await asyncio.sleep(max(remaining, 0.001))


def _cause(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientConnectorError):
        refused = isinstance(error.os_error, ConnectionRefusedError)
        return "connection_refused" if refused else "connect_failed"
    if isinstance(error, aiohttp.ClientPayloadError):
        return "truncated_body"
    return "bad_response" if isinstance(error, aiohttp.ClientResponseError) else "connection_reset"


def _judge_answer(attempt: Attempt, route: Route, content: bytes) -> None:
    if not 200 <= (attempt.status or 0) < 300:
        attempt.cause = f"http_{attempt.status}"
    elif not _is_right(route, attempt.n, content):
        attempt.cause = "wrong_body"
    else:
        attempt.cause, attempt.text = None, ""
        return
    answer = " ".join(content[:TEXT_LIMIT].decode(errors="replace").split())
    attempt.text = f"{route.method} {route.path.format(n=attempt.n)} → {attempt.status} {answer}"


def _is_right(route: Route, n: int, content: bytes) -> bool:
    try:
        return route.check(n, content if route.raw else json.loads(content))
    except (ValueError, LookupError, TypeError):  # not JSON, or not of the expected shape
        return False
