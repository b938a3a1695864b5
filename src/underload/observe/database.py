"""Look at PostgreSQL and PgBouncer from outside, once or ten times a second."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.rows import DictRow, dict_row

Connection = psycopg.Connection[DictRow]
Samples = list[tuple[float, dict[str, float]]]

INTERVAL_S = 0.1

# Without pg_read_all_stats, another role's row shows little more than its user and database.
CLIENT = """(backend_type = 'client backend'
  OR backend_type IS NULL AND usesysid IS NOT NULL AND datid IS NOT NULL)"""

SERVER_CONNECTIONS = f"""
SELECT count(*) AS server_connections,
       count(*) FILTER (WHERE state = 'active') AS server_active,
       count(*) FILTER (WHERE state = 'idle') AS server_idle,
       count(*) FILTER (WHERE state LIKE 'idle in transaction%%') AS server_idle_in_transaction,
       count(*) FILTER (WHERE wait_event_type = 'Lock') AS server_waiting_on_lock
FROM pg_stat_activity
WHERE {CLIENT} AND datname = %s
  AND pid <> pg_backend_pid() AND application_name <> 'grader'
"""

SERVER_SLOTS = f"""
SELECT current_setting('max_connections')::int
         - current_setting('superuser_reserved_connections')::int
         - coalesce(current_setting('reserved_connections', true)::int, 0)
         - count(*) AS server_slots_free,
       count(*) FILTER (WHERE datname = current_database() AND backend_type IS NULL)
         AS server_hidden
FROM pg_stat_activity
WHERE {CLIENT}
"""


def connect(url: str) -> Connection:
    # PgBouncer's console speaks only the simple protocol, so nothing may be prepared.
    return psycopg.connect(
        url, autocommit=True, prepare_threshold=None, row_factory=dict_row, connect_timeout=5
    )


def query(url: str, statement: str) -> list[dict[str, Any]]:
    with connect(url) as connection:
        cursor = connection.execute(statement.encode())
        return cursor.fetchall() if cursor.description else []


def read_postgres(connection: Connection, name: str = "shop") -> dict[str, float]:
    return connection.execute(SERVER_CONNECTIONS, [name]).fetchall()[0]


def read_own_database(connection: Connection) -> dict[str, float]:
    """The database that was connected to, and the room left on its server."""
    slots = connection.execute(SERVER_SLOTS).fetchall()[0]
    return read_postgres(connection, connection.info.dbname) | slots


def read_pgbouncer(console: Connection) -> dict[str, float]:
    pools = [row for row in console.execute("SHOW POOLS") if row["database"] != "pgbouncer"]

    def total(*columns: str) -> float:
        return sum(int(pool[column]) for pool in pools for column in columns)

    return {
        "pgbouncer_clients": total("cl_active", "cl_waiting"),
        "pgbouncer_waiting": total("cl_waiting"),
        "pgbouncer_servers": total("sv_active", "sv_idle", "sv_used", "sv_tested", "sv_login"),
    }


@contextmanager
def sampling(url: str, read: Callable[[Connection], dict[str, float]]) -> Iterator[Samples]:
    """Sample in a thread. It connects first, since under load there may be no slot left."""
    samples: Samples = []
    finished = threading.Event()

    def sample(connection: Connection) -> None:
        while not finished.is_set():
            with suppress(psycopg.OperationalError):  # while the service is down there is a gap
                if connection.closed:
                    connection = connect(url)
                samples.append((time.monotonic(), read(connection)))
            finished.wait(INTERVAL_S)
        connection.close()

    thread = threading.Thread(target=sample, args=(connect(url),), daemon=True)
    thread.start()
    try:
        yield samples
    finally:
        finished.set()
        thread.join()
