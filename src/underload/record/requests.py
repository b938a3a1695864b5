"""One request as the client saw it, and a way to hold millions of them."""

from array import array
from collections.abc import Iterable, Iterator, MutableSequence, Sequence
from functools import partial
from itertools import compress, islice
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar, overload

BATCH = 10_000

T = TypeVar("T")


class Request(NamedTuple):
    route: str
    sent_s: float  # since the measurement began; in an open loop, when it was due
    ms: float
    cause: str | None  # None when the status and the body were right
    status: int | None
    worker: int | None = None  # the workers that served are numbered from 0
    steps_ms: tuple[float, ...] | None = None  # in the order of STEPS; they add up to `ms`

    @property
    def ended_s(self) -> float:
        return self.sent_s + self.ms / 1000


class Packed(Sequence[Request]):
    """Requests by column, in a third of the memory that a list of them takes."""

    def __init__(self) -> None:
        self.columns: dict[str, MutableSequence[Any]] = {
            name: array("d") if name in ("sent_s", "ms") else [] for name in Request._fields
        }

    def extend(self, batch: Iterable[Request]) -> None:
        shared: dict[int | None, int | None] = {}  # Python makes a new object for each 503
        for name, values in zip(self.columns, zip(*batch, strict=True), strict=False):
            self.columns[name].extend(
                map(shared.setdefault, values, values) if name == "status" else values
            )

    def __len__(self) -> int:
        return len(self.columns["ms"])

    def __iter__(self) -> Iterator[Request]:
        return map(partial(tuple.__new__, Request), zip(*self.columns.values(), strict=True))

    @overload
    def __getitem__(self, index: int) -> Request: ...
    @overload
    def __getitem__(self, index: slice) -> list[Request]: ...
    def __getitem__(self, index: int | slice) -> Request | list[Request]:
        fields: list[Any] = [values[index] for values in self.columns.values()]
        return list(map(Request, *fields)) if isinstance(index, slice) else Request(*fields)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)


def column(requests: Sequence[Request], name: str) -> Iterable[Any]:
    """One field of each request."""
    if isinstance(requests, Packed):
        return requests.columns[name]
    return map(attrgetter(name), requests)


def select(requests: Sequence[Request], wanted: Iterable[bool]) -> Sequence[Request]:
    if not isinstance(requests, Packed):
        return list(compress(requests, wanted))
    mask = bytes(wanted)
    if all(mask):
        return requests
    selected = Packed()
    for name, values in requests.columns.items():
        selected.columns[name].extend(compress(values, mask))
    return selected


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, BATCH)):
        yield batch
