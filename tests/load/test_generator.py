"""The generator against small servers on loopback that misbehave on purpose."""

import asyncio
import gzip
import json
import socket
import time
from collections import Counter
from contextlib import asynccontextmanager

import pytest

from underload.errors import UnderloadError
from underload.load.flow import Flow, Route
from underload.load.generator import Generator

ECHO = Route("echo", "/{n}", lambda n, body: body["n"] == n)


def answer(body, status=200, length=None):
    return f"HTTP/1.1 {status} X\r\ncontent-length: {length or len(body)}\r\n\r\n{body}".encode()


@asynccontextmanager
async def server(reply):
    """`reply(n)` gives the bytes to send, or None to hang up."""
    seen, handlers = [], []

    async def handle(reader, writer):
        handlers.append(asyncio.current_task())
        try:
            while True:
                n = int((await reader.readuntil(b"\r\n\r\n")).split()[1][1:])
                seen.append(n)
                if (data := await reply(n)) is None:
                    break
                writer.write(data)
                if b"length: 99" in data:
                    break
        except (asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            pass
        finally:
            writer.close()

    async with await asyncio.start_server(handle, "127.0.0.1", 0) as listening:
        yield f"http://127.0.0.1:{listening.sockets[0].getsockname()[1]}", seen
        for handler in handlers:
            handler.cancel()


def send(reply, drain=None, **flow):
    async def main():
        async with server(reply) as (url, seen):
            generator = Generator(url)
            await generator.run([Flow(ECHO, **{"duration": 20, "timeout": 10} | flow)], drain)
            return generator.attempts, seen

    return asyncio.run(main())


async def right(n):
    return answer(f'{{"n": {n}}}')


async def never(n):
    await asyncio.Event().wait()


def test_each_outcome_is_named_and_nothing_is_retried():
    replies = {
        2: None,  # a GET on a reused connection: aiohttp would send it again
        3: answer('{"n": 4}'),
        4: answer("not json"),
        5: answer("busy", 503),
        6: answer("short", length=99),
        7: answer("", 302),
        8: b"nonsense\r\n\r\n",
    }

    async def reply(n):
        return replies[n] if n in replies else await right(n)

    attempts, seen = send(reply, clients=1, requests=9)
    assert seen == list(range(1, 10))
    assert [attempt.cause for attempt in attempts] == [
        None,
        "connection_reset",
        "wrong_body",
        "wrong_body",
        "http_503",
        "truncated_body",
        "http_302",
        "bad_response",
        None,
    ]


def test_a_body_is_read_whole_however_it_comes():
    long = json.dumps({"padding": "x" * 3_000_000, "n": 1})
    zipped = gzip.compress(json.dumps({"padding": "x" * 3_000_000, "n": 2}).encode())
    replies = {
        1: answer(long),
        2: b"HTTP/1.1 200 X\r\ncontent-encoding: gzip\r\ncontent-length: %d\r\n\r\n%b"
        % (len(zipped), zipped),
        3: b"HTTP/1.1 200 X\r\ntransfer-encoding: chunked\r\n\r\n"
        b'4\r\n{"n"\r\n3\r\n:3}\r\n0\r\n\r\n',
    }

    async def reply(n):
        return replies[n]

    attempts, _ = send(reply, clients=1, requests=3)
    assert [attempt.cause for attempt in attempts] == [None] * 3


def test_a_closed_port_is_refused():
    async def main(port):
        generator = Generator(f"http://127.0.0.1:{port}")
        await generator.run([Flow(ECHO, duration=20, timeout=10, clients=1, requests=2)])
        return [attempt.cause for attempt in generator.attempts]

    with socket.socket() as ours_but_not_listening:
        ours_but_not_listening.bind(("127.0.0.1", 0))
        port = ours_but_not_listening.getsockname()[1]
        assert asyncio.run(main(port)) == ["connection_refused"] * 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"timeout": 0.05}, "client_timeout"),
        ({"abort_after": 0.05}, "aborted"),
        ({"duration": 0.3, "drain": 0}, "unfinished"),
    ],
)
def test_a_request_with_no_answer_is_counted_with_its_wait(options, cause):
    attempts, _ = send(never, clients=3, requests=3, **options)
    assert Counter(attempt.cause for attempt in attempts) == {cause: 3}
    assert all(attempt.ended > attempt.sent for attempt in attempts)


@pytest.mark.parametrize("first_words", [b"", answer("half", length=8)])
def test_a_client_that_gives_up_really_disconnects(first_words):
    async def main():
        heard = asyncio.Future()

        async def handle(reader, writer):
            writer.write(first_words)
            heard.set_result(await reader.read())  # which returns only at the end of the stream
            writer.close()

        async with await asyncio.start_server(handle, "127.0.0.1", 0) as listening:
            generator = Generator(f"http://127.0.0.1:{listening.sockets[0].getsockname()[1]}")
            async with generator.session() as session:
                attempt = await generator.send(session, ECHO, timeout=0.2)
                await asyncio.wait_for(heard, 20)
        return attempt.cause

    assert asyncio.run(main()) == "client_timeout"


def test_an_open_loop_keeps_its_schedule_when_nothing_answers():
    attempts, _ = send(never, rate=100, duration=0.205, timeout=0.3)
    due = [attempt.sent - attempts[0].sent for attempt in attempts]
    assert due == pytest.approx([tick / 100 for tick in range(21)], abs=1e-6)


def test_a_request_that_starts_late_is_timed_from_when_it_was_due_and_gets_its_whole_timeout():
    async def main():
        async with server(right) as (url, _):
            generator = Generator(url)
            async with generator.session() as session:
                return await generator.send(session, ECHO, timeout=10, due=time.monotonic() - 11)

    attempt = asyncio.run(main())
    assert attempt.cause is None
    assert attempt.ended - attempt.sent > 11


def test_an_open_loop_that_is_far_behind_stops():
    async def main():
        async with server(right) as (url, seen):
            flow = Flow(ECHO, duration=1, timeout=10, rate=100)
            await Generator(url)._flow(flow, began=time.monotonic() - 7)
            return seen

    assert asyncio.run(main()) == []


def test_a_closed_loop_has_one_request_out_for_each_client():
    waiting = most = 0

    async def reply(n):
        nonlocal waiting, most
        waiting += 1
        most = max(most, waiting)
        while most < 4:
            await asyncio.sleep(0.001)
        waiting -= 1
        return await right(n)

    attempts, _ = send(reply, clients=4, requests=40)
    assert most == 4
    assert [attempt.cause for attempt in attempts] == [None] * 40


@pytest.mark.parametrize(
    "options", [{"clients": 5001}, {"rate": -1}, {"rate": float("nan")}, {"clients": 1, "rate": 1}]
)
def test_a_flow_past_its_limits_is_refused(options):
    with pytest.raises(UnderloadError, match=next(iter(options))):
        Flow(ECHO, duration=1, timeout=1, **options)
