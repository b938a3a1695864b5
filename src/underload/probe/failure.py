"""Name the real cause of an exception, and quote it without the query's parameters."""

import re
from collections.abc import Iterator

_DRIVERS = ("asyncpg", "psycopg", "psycopg2")
_POOL_TIMEOUT_FLAG = "_underload_pool_timeout"
_LONGEST_TEXT = 2000

# The parts of a message in which PostgreSQL, asyncpg and SQLAlchemy repeat values.
_SECTIONS_WITH_VALUES = re.compile(
    r"\n(?:DETAIL:|CONTEXT:|QUERY:|LINE \d+:|\[SQL:|\[parameters:).*?(?=\nHINT:|\Z)", re.DOTALL
)
_REJECTED_ARGUMENT = re.compile(r"(invalid input for query argument \$\d+).*", re.DOTALL)
_URL_USER = re.compile(r"(?<=://)[^/\s]*@")
_URL_QUERY = re.compile(r"""(?<=[\w/])\?[^\s'"]+""")
_QUOTED = re.compile(r'".*"', re.DOTALL)


def flag_pool_timeout(error: BaseException) -> None:
    """asyncpg's acquire timeout is a bare TimeoutError: only its origin tells it from others."""
    setattr(error, _POOL_TIMEOUT_FLAG, True)


def describe(error: BaseException) -> tuple[str, str]:
    """The cause, such as `TooManyConnectionsError` or `pool_timeout`, and the error's text."""
    culprit = _culprit(error)
    kind = type(culprit)
    name = kind.__name__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__name__}"
    message = _message(culprit)
    cause = "pool_timeout" if _is_pool_timeout(culprit) else kind.__name__
    return cause, f"{name}: {message}" if message else name


def _culprit(error: BaseException) -> BaseException:
    """The innermost error of a driver or a pool; failing that, the error without its wrappers."""
    found = None
    for link in _chain(error):
        if _is_pool_timeout(link):
            return link
        if _library(link) in _DRIVERS:
            found = link
        elif found is not None and _library(link) != "sqlalchemy":
            break
    if found is not None:
        return found
    return next((link for link in _chain(error) if _wrapped(link) is None), error)


def _chain(error: BaseException) -> Iterator[BaseException]:
    seen = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        yield link
        link = _wrapped(link) or link.__cause__ or link.__context__


def _wrapped(error: BaseException) -> BaseException | None:
    if isinstance(error, BaseExceptionGroup):
        return error.exceptions[0]
    return getattr(error, "orig", None) if _library(error) == "sqlalchemy" else None


def _library(error: BaseException) -> str:
    return type(error).__module__.partition(".")[0]


def _is_pool_timeout(error: BaseException) -> bool:
    if _library(error) == "sqlalchemy":
        return type(error).__name__ == "TimeoutError"
    return _POOL_TIMEOUT_FLAG in vars(error)


def _message(error: BaseException) -> str:
    try:
        message = str(error)
    except Exception:  # a broken __str__ must not replace the application's own error
        return ""
    message = _REJECTED_ARGUMENT.sub(r"\1", _SECTIONS_WITH_VALUES.sub("", message))
    if str(getattr(error, "sqlstate", "")).startswith("22"):  # data exceptions quote the value
        message = _QUOTED.sub('"..."', message)
    message = _URL_QUERY.sub("?...", _URL_USER.sub("...@", message))
    return message.strip()[:_LONGEST_TEXT]
