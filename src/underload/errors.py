"""The errors that the command prints as a sentence, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UnderloadError(Exception):
    """Bad input or a set-up problem. The message says what to do about it."""


class ServiceError(UnderloadError):
    """A service would not start. The message ends with the end of its log."""


def unknown(kind: str, name: str, known: Iterable[str]) -> UnderloadError:
    """An error for a name that does not exist, with the nearest one that does."""
    names = list(known)
    nearest = get_close_matches(name, names, n=1) or [each for each in names if name in each][:1]
    advice = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."
    return UnderloadError(f"There is no {kind} named {name!r}. {advice}")
