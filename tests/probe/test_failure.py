import asyncio
import queue
from itertools import pairwise

import asyncpg
import pytest
from sqlalchemy import exc

from underload.probe.failure import describe

REFUSED = asyncpg.TooManyConnectionsError("sorry, too many clients already")


def chain(*errors):
    """Outermost first."""
    for outer, inner in pairwise(errors):
        outer.__context__ = inner
    return errors[0]


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (exc.OperationalError("select 1", {}, REFUSED), "TooManyConnectionsError"),
        (ExceptionGroup("tasks", [chain(RuntimeError(), REFUSED)]), "TooManyConnectionsError"),
        (chain(asyncpg.InterfaceError("closed"), REFUSED), "TooManyConnectionsError"),
        (chain(exc.TimeoutError("QueuePool limit"), queue.Empty()), "pool_timeout"),
        (chain(asyncpg.InterfaceError("closed"), ConnectionResetError()), "InterfaceError"),
        (chain(TimeoutError(), asyncio.CancelledError()), "TimeoutError"),
        (chain(ValueError(), KeyError()), "ValueError"),
    ],
)
def test_the_cause_is_the_innermost_error_that_matters(error, cause):
    assert describe(error)[0] == cause


def test_a_chain_that_loops_ends():
    first, second = ValueError(), KeyError()
    assert describe(chain(first, second, first)) == ("ValueError", "ValueError")


def test_the_text_keeps_the_hint_and_drops_the_values():
    fields = {
        "C": "23505",
        "M": "duplicate key",
        "D": "Key (word)=(hunter2) exists.",
        "H": "Retry.",
    }
    assert describe(asyncpg.PostgresError.new(fields))[1] == (
        "asyncpg.exceptions.UniqueViolationError: duplicate key\nHINT:  Retry."
    )


def test_a_quoted_statement_loses_its_parameters():
    wrapper = exc.StatementError("bad bind", "select :word", {"word": "hunter2"}, None)
    assert describe(wrapper)[1] == "sqlalchemy.exc.StatementError: bad bind"
