"""Wrappers round the places where a request waits: pools, drivers, threads and the handler.

They go on classes, because engines and pools may exist before the probe does. SQLAlchemy and
`databases` reach PostgreSQL through a driver, so queries, commits and pings are timed there.
"""

import concurrent.futures.thread  # noqa: F401  (else it loads mid-request, too late to hook)
import sys
from collections.abc import Callable
from functools import partial, wraps
from inspect import getattr_static, iscoroutinefunction
from typing import Any

from underload.probe import pools
from underload.probe.failure import flag_pool_timeout
from underload.probe.trace import (
    CHECKOUT,
    HANDLER,
    IN_THREAD,
    OPENING,
    QUERY,
    THREAD_QUEUE,
    Trace,
    current,
)

Function = Callable[..., Any]


def _database_span(span: int, original: Function) -> Function:
    """Time a call and note its error, which the application may go on to handle."""

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        trace = current.get()
        trace.enter(span)
        try:
            return await original(*args, **kwargs)
        except Exception as error:
            trace.saw(error)
            raise
        finally:
            trace.leave(span)

    def called(*args: Any, **kwargs: Any) -> Any:
        trace = current.get()
        trace.enter(span)
        try:
            return original(*args, **kwargs)
        except Exception as error:
            trace.saw(error)
            raise
        finally:
            trace.leave(span)

    return awaited if iscoroutinefunction(original) else called


_query = partial(_database_span, QUERY)
_opening = partial(_database_span, OPENING)


def _handler(original: Function) -> Function:
    async def run_handler(**kwargs: Any) -> Any:
        trace = current.get()
        trace.mark(HANDLER)
        try:
            return await original(**kwargs)
        finally:
            trace.mark(-HANDLER)

    return run_handler


def _asyncpg_acquire(original: Function) -> Function:
    async def acquire(pool: Any, timeout: float | None) -> Any:
        trace, slot = current.get(), None
        since = pools.begin_wait(trace)
        try:
            proxy = await original(pool, timeout)
            if proxy._con is not None:  # a connection that has just died is back in the pool
                slot = proxy._holder
        except TimeoutError as error:
            if timeout is not None:  # otherwise it was the connect that timed out
                flag_pool_timeout(error)
            raise
        finally:
            pools.end_wait(trace, since, slot)
        return proxy

    return _database_span(CHECKOUT, acquire)


def _sqlalchemy_checkout(original: Function) -> Function:
    def checkout(cls: type, pool: Any) -> Any:
        trace, slot = current.get(), None
        since = pools.begin_wait(trace)
        try:
            fairy = original(cls, pool)
            slot = fairy._connection_record
        finally:
            pools.end_wait(trace, since, slot)
        return fairy

    return _database_span(CHECKOUT, checkout)


def _checkin(original: Function) -> Function:
    def checkin(slot: Any, *args: Any, **kwargs: Any) -> Any:
        pools.returned(slot)
        return original(slot, *args, **kwargs)

    return checkin


def _sqlalchemy_detach(original: Function) -> Function:
    def detach(fairy: Any) -> Any:
        if fairy._connection_record is not None:
            pools.returned(fairy._connection_record)
        return original(fairy)

    return detach


class _ThreadJob:
    """A function on its way to a thread: queued from now until it starts or is given up."""

    def __init__(self, trace: Trace, function: Function) -> None:
        self._trace = trace
        self._function = function
        self._queued = True
        trace.mark(THREAD_QUEUE)

    def leave_queue(self) -> None:
        if self._queued:
            self._queued = False
            self._trace.mark(-THREAD_QUEUE)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        self._trace.mark(IN_THREAD)
        self.leave_queue()
        try:
            return self._function(*args, **kwargs)
        finally:
            self._trace.mark(-IN_THREAD)
            del self._function  # its arguments may hold a connection


def _anyio_thread(original: Function) -> Function:
    async def run_in_thread(cls: type, func: Function, *args: Any, **kwargs: Any) -> Any:
        job = _ThreadJob(current.get(), func)
        try:
            return await original(cls, job, *args, **kwargs)
        finally:
            job.leave_queue()

    return run_in_thread


def _executor_submit(original: Function) -> Function:
    def submit(executor: Any, function: Function, /, *args: Any, **kwargs: Any) -> Any:
        job = _ThreadJob(current.get(), function)
        try:
            future = original(executor, job, *args, **kwargs)
        except BaseException:
            job.leave_queue()
            raise
        future.add_done_callback(lambda _: job.leave_queue())
        return future

    return submit


# What is not yet hooked, by "module:attribute".
pending: dict[str, Callable[[Function], Function]] = {
    "fastapi.routing:run_endpoint_function": _handler,
    "anyio._backends._asyncio:AsyncIOBackend.run_sync_in_worker_thread": _anyio_thread,
    "concurrent.futures.thread:ThreadPoolExecutor.submit": _executor_submit,
    "asyncpg.pool:Pool._acquire": _asyncpg_acquire,
    "asyncpg.pool:Pool._get_new_connection": _opening,
    "asyncpg.pool:PoolConnectionHolder._release": _checkin,
    "asyncpg.connect_utils:_connect": _query,
    "asyncpg.connection:Connection.execute": _query,
    "asyncpg.connection:Connection.close": _query,
    "asyncpg.connection:Connection._execute": _query,
    "asyncpg.connection:Connection._executemany": _query,
    "asyncpg.connection:Connection._prepare": _query,
    "asyncpg.connection:Connection._copy_in": _query,
    "asyncpg.connection:Connection._copy_out": _query,
    "asyncpg.connection:Connection.copy_records_to_table": _query,
    "asyncpg.prepared_stmt:PreparedStatement._PreparedStatement__do_execute": _query,
    "asyncpg.cursor:BaseCursor._bind": _query,
    "asyncpg.cursor:BaseCursor._bind_exec": _query,
    "asyncpg.cursor:BaseCursor._exec": _query,
    "psycopg:Connection._connect_attempt": _query,
    "psycopg:Connection.wait": _query,
    "psycopg:AsyncConnection._connect_attempt": _query,
    "psycopg:AsyncConnection.wait": _query,
    # psycopg2 is written in C, so its queries are timed one layer up.
    **{
        f"sqlalchemy.dialects.postgresql.psycopg2:PGDialect_psycopg2.do_{call}": _query
        for call in ("execute", "execute_no_params", "executemany", "commit", "rollback")
    },
    "sqlalchemy.pool.base:_ConnectionRecord.checkout": _sqlalchemy_checkout,
    "sqlalchemy.pool.base:_ConnectionRecord._ConnectionRecord__connect": _opening,
    "sqlalchemy.pool.base:_ConnectionRecord.checkin": _checkin,
    "sqlalchemy.pool.base:_ConnectionFairy.detach": _sqlalchemy_detach,
}


def install() -> None:
    """Hook the libraries that have been imported by now, each once."""
    for target in list(pending):
        module, _, path = target.partition(":")
        class_name, _, name = path.rpartition(".")
        owner: object = sys.modules.get(module)
        if class_name:
            owner = getattr(owner, class_name, None)
        found = getattr_static(owner, name, None)
        if found is None:
            continue
        original = found.__func__ if isinstance(found, classmethod) else found
        hook = wraps(original)(pending.pop(target)(original))
        setattr(owner, name, classmethod(hook) if isinstance(found, classmethod) else hook)
