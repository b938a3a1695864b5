"""The load generator: closed and open loops on aiohttp, with no retries."""

import asyncio
import errno
import gc
import itertools
import json
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, MutableSequence, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import lru_cache

import aiohttp
import orjson
from yarl import URL

from underload.errors import UnderloadError
from underload.load import sockets
from underload.load.deadlines import Deadlines
from underload.load.flow import Flow, Route
from underload.record.traffic import percentile

HEARTBEAT_S = 0.01
TEXT_LIMIT = 300
MOST_AT_ONCE = 200  # overdue requests that an open loop starts before it reads any answer
LONGEST_OVERRUN_S = 5  # after this, an open loop that has fallen behind stops catching up
NEW_OBJECTS_A_COLLECTION = 50_000

_parsed = lru_cache(maxsize=4096)(URL)  # yarl's own cache is smaller than the shop's catalogue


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
        self.id_prefix = id_prefix
        self.attempts: list[Attempt] = []
        self.lags_s: MutableSequence[float] = []  # how late its own timers fired
        self.bodies: dict[str, bytes] | None = None  # if given a dict: each answer, by attempt
        self._ids = itertools.count()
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
        sockets.make_room(flows)
        began = time.monotonic()
        duration = max(flow.duration for flow in flows)
        heartbeat = asyncio.create_task(self._heartbeat())
        tasks = [asyncio.create_task(self._flow(flow, began)) for flow in flows]
        patience = None if drain is None else duration + drain
        try:
            with _rare_collections():
                done, _ = await asyncio.wait(
                    tasks, timeout=patience, return_when=asyncio.FIRST_EXCEPTION
                )
        finally:
            for task in (heartbeat, *tasks):
                task.cancel()
            await asyncio.wait([heartbeat, *tasks])
        for error in filter(None, [task.exception() for task in done]):
            if isinstance(error, ExceptionGroup) and error.subgroup(UnderloadError):
                raise error.exceptions[0]
            raise error
        end = began + duration
        return began, min(end, time.monotonic()) if all(flow.requests for flow in flows) else end

    def begin(self, route: Route, due: float | None = None) -> Attempt:
        """List a request that is about to be sent."""
        count = next(self._numbers[route.name])
        n = (count % route.cycle if route.cycle else count) + 1
        attempt = Attempt(
            f"{self.id_prefix}{next(self._ids)}", route.name, n, due or time.monotonic()
        )
        self._list(attempt)
        return attempt

    async def send(
        self,
        session: aiohttp.ClientSession,
        route: Route,
        timeout: float,
        abort_after: float = 0,
        due: float | None = None,
        deadlines: Deadlines | None = None,
    ) -> Attempt:
        attempt = self.begin(route, due)
        patience = min(timeout, abort_after or timeout)
        headers = {**route.headers, "x-request-id": attempt.id}
        body = content = None
        if route.body:
            headers.setdefault("content-type", "application/json")
            body = route.body(attempt.n)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
        url = _parsed(self.url + route.path.format(n=attempt.n))
        try:
            # From now, not from when it was due: our own lateness must not time a request out.
            with (deadlines or Deadlines()).until(time.monotonic() + patience):
                response = await session.request(
                    route.method, url, headers=headers, data=body, allow_redirects=False
                )
                attempt.status = response.status
                stream = response.content
                # A short answer has already come whole. A cancelled read() disconnects.
                content = stream.read_nowait() if stream.is_eof() else await response.read()
                if response.status == 101:  # only an upgraded connection is still held
                    response.close()
        except TimeoutError:
            attempt.cause = "aborted" if patience == abort_after else "client_timeout"
            attempt.text = f"The client hung up after {patience:g} s."
        except (aiohttp.ClientError, _ConnectionLost) as error:
            attempt.cause, attempt.text = _cause(error), str(error)
        else:
            attempt.ended = time.monotonic()
            _judge_answer(attempt, route, content)
        finally:
            attempt.ended = attempt.ended or time.monotonic()
            self._settle(attempt, content)
        return attempt

    def _list(self, attempt: Attempt) -> None:
        self.attempts.append(attempt)

    def _settle(self, attempt: Attempt, content: bytes | None) -> None:
        if self.bodies is not None and content is not None:
            self.bodies[attempt.id] = content

    async def _flow(self, flow: Flow, began: float) -> None:
        start, end = began + flow.start, began + flow.duration
        tickets = iter(range(flow.requests)) if flow.requests else itertools.count()
        deadlines = Deadlines()
        async with self.session(flow.keepalive) as session, asyncio.TaskGroup() as tasks:
            request = (session, flow.route, flow.timeout, flow.abort_after)

            async def client(joins: float) -> None:
                await _sleep_until(joins)
                while time.monotonic() < end and next(tickets, None) is not None:
                    attempt = await self.send(*request, None, deadlines)
                    if rest := flow.pause + (flow.backoff if attempt.cause else 0):
                        await _sleep_until(min(attempt.ended + rest, end))

            for number in range(flow.clients):
                tasks.create_task(client(start + flow.ramp * number / flow.clients))
            for ticket in tickets if flow.rate else ():
                due = start + ticket / flow.rate
                if due >= end or time.monotonic() > end + LONGEST_OVERRUN_S:
                    break
                if ticket % MOST_AT_ONCE == 0:
                    await asyncio.sleep(0)
                await _sleep_until(due)
                self.lags_s.append(time.monotonic() - due)
                tasks.create_task(self.send(*request, due, deadlines))

    async def _heartbeat(self) -> None:
        while True:
            due = time.monotonic() + HEARTBEAT_S
            await _sleep_until(due)
            self.lags_s.append(time.monotonic() - due)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """At Python's usual pace, the collector would walk the requests in flight again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(NEW_OBJECTS_A_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


async def _sleep_until(moment: float) -> None:
    # uvloop's timers count whole milliseconds and can fire a fraction early.
    while (remaining := moment - time.monotonic()) > 0:
        await asyncio.sleep(max(remaining, 0.001))


def _cause(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientConnectorError):
        if error.os_error.errno == errno.EMFILE:  # no fault of the service's
            raise sockets.ran_out()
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
    path = route.path.format(n=attempt.n)
    attempt.text = f"{route.method} {path} → {attempt.status} {quoted(content)}"


def quoted(content: bytes) -> str:
    """The start of an answer, on one line."""
    return " ".join(content[:TEXT_LIMIT].decode(errors="replace").split())


def _is_right(route: Route, n: int, content: bytes) -> bool:
    try:
        return route.check(n, content if route.raw else orjson.loads(content))
    except (ValueError, LookupError, TypeError):  # not JSON, or not of the expected shape
        return False
