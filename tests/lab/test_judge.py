from datetime import UTC, datetime

import pytest

from underload.lab import Expect, Lab
from underload.lab.judge import judge
from underload.record import Machine, Measurement, Record, Request


def measured(name, *causes, **fields):
    requests = [Request("r", 0, 1, cause, 200) for cause in causes]
    return Measurement(name=name, role="other", title="", requests=requests, **fields)


RECORD = Record(
    lab="x",
    title="",
    step=None,
    runtime="local",
    started=datetime.now(UTC),
    seconds=1,
    fingerprint="",
    machine=Machine(cores=2, platform="", versions={}),
    variants=[
        measured("quiet", None, "boom"),
        measured("busy", "boom", foreign_cpu=0.9),
        measured("empty"),
        measured("absent", not_run="needs more"),
    ],
)
HOLDS = Expect("", lambda run: run["quiet"].ok, equals=1)


def verdict(*expectations):
    lab = Lab(
        title="",
        order=1,
        settings={},
        routes=[],
        variants=[],
        expectations=expectations,
        piles_up_at=None,
        hints=("", "", ""),
    )
    return judge(lab, RECORD).verdict


@pytest.mark.parametrize(
    ("expect", "expected"),
    [
        (Expect("", lambda run: run["quiet"].failed, equals=0), "fails"),
        (Expect("", lambda run: run["quiet"].sent, at_least=2, at_most=2), "holds"),
        (Expect("", lambda run: run["quiet"].sent, at_most=0), "fails"),
        (Expect("", lambda run: run["quiet"].errors, matches="bo+m"), "holds"),
        (Expect("", lambda run: run["quiet"].ok > 5), "fails"),
        (Expect("no requests is not fast", lambda run: run["empty"].p50_ms, at_most=5), "fails"),
        (Expect("nor is it true", lambda run: run["empty"].p50_ms), "fails"),
        (Expect("", lambda run: run["quiet"].notes["missing"]), "fails"),
        (Expect("", lambda run: max(run["empty"].by_worker)), "fails"),
        (Expect("", lambda run: run["busy"].failed, equals=0), "inconclusive"),
        (Expect("", lambda run: run["busy"].failed, equals=1), "holds"),
        (Expect("outside the verdict", lambda run: run["absent"].ok, at_least=1), "holds"),
    ],
)
def test_verdicts(expect, expected):
    assert verdict(HOLDS, expect) == expected


def test_a_busy_variant_does_not_excuse_a_quiet_one():
    failures = [Expect("", lambda run, n=n: run[n].failed, equals=0) for n in ("busy", "quiet")]
    assert verdict(*failures) == "fails"
