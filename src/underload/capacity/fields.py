"""Typed values from one table of a budget, with errors that name their place."""

from collections.abc import Collection, Mapping
from typing import Any

from underload.capacity.budget import Assumed
from underload.errors import UnderloadError, unknown

LARGEST = 1_000_000


class BudgetError(UnderloadError):
    """Keeps its parts, so that the command can name a flag, and the calculator mark a field."""

    def __init__(self, fields: "Fields", key: str, problem: str) -> None:
        super().__init__(f"{fields.place}: {key} {problem}")
        self.table, self.place, self.key, self.problem = fields.values, fields.place, key, problem


class Fields:
    def __init__(self, values: Mapping[str, Any], place: str) -> None:
        self.values, self.place = values, place

    def error(self, key: str, problem: str) -> BudgetError:
        return BudgetError(self, key, problem)

    def must_be(self, key: str, wanted: str) -> BudgetError:
        if key not in self.values:
            return self.error(key, f"is missing. It must be {wanted}.")
        return self.error(key, f"must be {wanted}, not {_describe(self.values[key])}.")

    def allow(self, keys: Collection[str], homes: Mapping[str, Collection[str]]) -> None:
        """Refuse any other key. `homes` says where a key that is merely misplaced belongs."""
        for key in self.values:
            if key in keys:
                continue
            if found := [home for home, its_keys in homes.items() if key in its_keys]:
                raise self.error(key, f"belongs {' or '.join(found)}.")
            raise UnderloadError(f"{self.place}: {unknown('key', str(key), keys)}")

    def count(self, key: str, default: int, least: int = 0) -> int:
        given = self.optional_count(key, least)
        return Assumed(default) if given is None else given

    def optional_count(self, key: str, least: int = 0) -> int | None:
        if key not in self.values:
            return None
        value = self.values[key]
        if type(value) is not int or value < least:
            raise self.must_be(key, f"a whole number, {least} or more")
        if value > LARGEST:
            raise self.must_be(key, f"at most {LARGEST:,}")
        return value

    def amount(self, key: str) -> float | None:
        if key not in self.values:
            return None
        value = self.values[key]
        if type(value) not in (int, float) or not 0 < value <= LARGEST:
            raise self.must_be(key, f"a number above 0 and at most {LARGEST:,}")
        return float(value)

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        value = self.values.get(key, default)
        if not isinstance(value, str) or value.lower() not in choices:
            *most, last = (f'"{choice}"' for choice in choices)
            raise self.must_be(key, f"{', '.join(most)} or {last}")
        return value.lower()

    def table(self, key: str) -> "Fields":
        values = self.values.get(key, {})
        if not isinstance(values, Mapping):
            raise self.must_be(key, f"a table, headed [{key}]")
        return Fields(values, f"[{key}]")

    def tables(self, key: str, form: str) -> list[Mapping[str, Any]]:
        values = self.values.get(key)
        if not (
            isinstance(values, list) and values and all(isinstance(v, Mapping) for v in values)
        ):
            raise self.must_be(key, f"a list of one or more tables, {form}")
        return values


def typed(text: str) -> float | str:
    """A number if it is one. Flags and forms are then checked by the same rules as a file."""
    if text.strip(" +-._eE0123456789"):  # the browser's Python would read "0x10" as 0.0
        return text
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def _describe(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f"the text {value[:40]!r}"
    if isinstance(value, Mapping):
        return "a single table"
    if isinstance(value, list):
        return "a list of values" if value else "an empty list"
    if isinstance(value, int) and value.bit_length() > 64:  # Python may refuse to print it
        return "a huge number"
    return str(value)
