"""Messages that give a fault away. A record counts them, and so need keep nobody's own text."""

import re
from collections import Counter
from collections.abc import Mapping

# By the name under which each is counted, which is also how a report quotes it.
SIGNS = {
    "too many connections": (
        r"TooManyConnections|too many clients|remaining connection slots|too many connections for"
    ),
    "max_client_conn": r"no more connections allowed",
    "QueuePool limit reached": r"QueuePool limit of size|psycopg_pool\.PoolTimeout",
    "prepared statement does not exist, or already exists": (
        r'prepared statement "[^"\n]*" (?:does not exist|already exists|requires)'
    ),
    "not allowed in statement pooling mode": r"statement pooling mode",
    "query_wait_timeout": r"query_wait_timeout",
    "attached to a different loop": r"attached to a different loop|Event loop is closed",
    "another operation is in progress": r"another (?:operation|command) is (?:already )?in progr",
    "connection is closed": (
        r"connection (?:is|was) closed|server closed the connection|connection is lost"
        r"|terminating connection due to (?:administrator|idle-session)|server conn crashed"
        r"|SSL connection has been closed|database system is (?:shutting down|starting up)"
    ),
    "idle-in-transaction timeout": r"idle-in-transaction timeout",
    "statement timeout": r"due to statement timeout",
    "lock timeout, or deadlock": r"due to lock timeout|deadlock detected",
    "Too many open files": r"Too many open files",
    "WORKER TIMEOUT": r"WORKER TIMEOUT",
    "Resource temporarily unavailable while connecting to upstream": (
        r"temporarily unavailable\) while connecting to upstream"
    ),
    "timed out while connecting to upstream": r"timed out\) while connecting to upstream",
    "upstream reset or closed the connection": (
        r"(?:reset by peer\)|prematurely closed connection) while reading response header"
    ),
}
_PATTERNS = {name: re.compile(pattern) for name, pattern in SIGNS.items()}


def count(text: str) -> Counter[str]:
    """How many lines show each sign."""
    lines = text.splitlines()
    return +Counter(
        {name: sum(bool(sign.search(line)) for line in lines) for name, sign in _PATTERNS.items()}
    )


def excerpt(text: str) -> str:
    """Only the words that show a sign."""
    return "\n".join(found[0] for sign in _PATTERNS.values() if (found := sign.search(text)))


def in_messages(messages: Mapping[str, int]) -> Counter[str]:
    """How many requests show each sign, given how many failed with each message."""
    found: Counter[str] = Counter()
    for message, requests in messages.items():
        found.update(dict.fromkeys(count(message), requests))
    return found
