"""Join what the clients saw to what the instruments did."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from underload.load.generator import Attempt
from underload.observe import database, journal
from underload.record import Request

# Only with these has the application's own error reached the client. A 502 or a 504 is nginx's.
APPLICATION_FAILURES = ("http_500", "http_503", "truncated_body")


def observed(
    attempts: Sequence[Attempt],
    seen: journal.Journal,
    samples: Iterable[database.Samples],
    began: float,
    ended: float,
) -> dict[str, Any]:
    """The measured fields of a record. A failed attempt is given the server's own cause."""
    for attempt in attempts:
        if attempt.cause in APPLICATION_FAILURES and (error := seen.error(attempt.id)):
            attempt.cause, attempt.text = error
    return {
        "requests": [_request(attempt, seen, began) for attempt in attempts],
        "error_text": _commonest_texts(attempts),
        "gauges": seen.gauges(began, ended) | _gauges(samples, began),
        "holders": seen.gauges(began, ended, "holders"),
        "steps_caveat": seen.caveat,
    }


def _request(attempt: Attempt, seen: journal.Journal, began: float) -> Request:
    steps = seen.steps_ms(attempt.id, attempt.sent, attempt.ended)
    return Request(
        route=attempt.route,
        sent_s=round(attempt.sent - began, 4),
        ms=round((attempt.ended - attempt.sent) * 1000, 3),
        cause=attempt.cause,
        status=attempt.status,
        worker=seen.worker(attempt.id),
        steps_ms=steps and tuple(round(ms, 3) for ms in steps),
    )


def _commonest_texts(attempts: Iterable[Attempt]) -> dict[str, str]:
    texts: dict[str, Counter[str]] = defaultdict(Counter)
    for attempt in attempts:
        if attempt.cause:
            texts[attempt.cause][attempt.text] += 1
    return {cause: counts.most_common(1)[0][0] for cause, counts in texts.items()}


def _gauges(samples: Iterable[database.Samples], began: float) -> dict[str, Any]:
    gauges = defaultdict(list)
    for at, values in (sample for source in samples for sample in source):
        for name, value in values.items():
            gauges[name].append((round(max(at - began, 0), 3), value))
    return gauges
