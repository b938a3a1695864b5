"""Hold a record against its lab's expectations."""

import re

from underload.errors import UnderloadError
from underload.lab.declare import Expect, Lab, Results
from underload.record import Check, Measurement, Record
from underload.steps import STEP_TITLES

EVIDENCE_LIMIT = 120


class _NotRun(Exception):
    pass


class _Reader:
    """Notes which variants an expectation reads, since only those can excuse it."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self.disturbances: dict[str, str] = {}

    def __getitem__(self, name: str) -> Measurement:
        variant = self._record[name]
        if variant.not_run:
            raise _NotRun(variant.not_run)
        if variant.disturbance:
            self.disturbances[name] = variant.disturbance
        return variant


def judge(lab: Lab, record: Record) -> Record:
    checks = [check(each, record) for each in (*lab.expectations, *_where_time_goes(lab))]
    return record.model_copy(update={"checks": checks})


def _where_time_goes(lab: Lab) -> list[Expect]:
    if lab.piles_up_at is None:
        return []
    before = next(variant.name for variant in lab.variants if variant.role == "before")

    def largest_step(results: Results) -> object:
        return (results[before].route(lab.focus) if lab.focus else results[before]).largest_step

    claim = f"Before the fix, the largest share of the wait is at: {STEP_TITLES[lab.piles_up_at]}"
    return [Expect(claim, largest_step, equals=lab.piles_up_at)]


def check(expect: Expect, record: Record) -> Check:
    reader = _Reader(record)
    try:
        holds, evidence = _compare(expect, expect.measure(reader))
    except _NotRun as reason:
        return Check(claim=expect.claim, outcome="not run", evidence=str(reason))
    except (LookupError, ValueError, ZeroDivisionError, UnderloadError) as error:
        holds, evidence = False, f"could not be measured: {type(error).__name__}: {error}"
    if holds or not reader.disturbances:
        return Check(claim=expect.claim, outcome="holds" if holds else "fails", evidence=evidence)
    name, disturbance = next(iter(reader.disturbances.items()))
    evidence += f"; but during {name}, {disturbance}"
    return Check(claim=expect.claim, outcome="inconclusive", evidence=evidence)


def _compare(expect: Expect, value: object) -> tuple[bool, str]:
    if expect.matches is not None:
        if found := re.search(expect.matches, str(value)):
            return True, _shown(found[0])
        return False, f"{expect.matches!r} is not in {_shown(value)!r}"
    if expect.equals is not None:
        holds = value == expect.equals
        return holds, _shown(value) + ("" if holds else f" (expected {_shown(expect.equals)})")
    least, most = expect.at_least, expect.at_most
    if least is None and most is None:
        return bool(value) and value == value, _shown(value)  # NaN is no evidence
    bounds = [
        f"{w} {_shown(b)}" for w, b in (("at least", least), ("at most", most)) if b is not None
    ]
    holds = (
        isinstance(value, int | float)
        and (least is None or value >= least)
        and (most is None or value <= most)
    )
    return holds, f"{_shown(value)} ({', '.join(bounds)})"


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    text = " ".join(str(value).split())
    return text if len(text) <= EVIDENCE_LIMIT else text[: EVIDENCE_LIMIT - 1] + "…"
