"""`diagnose` on the records of labs and drills, of which it sees only the measurements."""

import pytest

from underload.diagnose.causes import CAUSES
from underload.diagnose.facts import of_a_lab
from underload.diagnose.verdict import diagnose
from underload.lab import catalog
from underload.learn import drill
from underload.paths import LABS

TRUE_CAUSES = {
    "meltdown": "held-connection",
    "backlog": "backlog-full",
    "keepalive-race": "keepalive-race",
    "load-shedding": "overload",
    "blocked-loop": "blocked-loop",
    "workers": "cpu-bound",
    "thread-pool": "thread-pool",
    "heavy-payload": "heavy-payload",
    "dependency-deadlock": "dependency-deadlock",
    "pool-size": "pool-too-small",
    "too-many-connections": "too-many-connections",
    "held-connection": "held-connection",
    "pool-at-import": "pool-at-import",
    "connection-leak": "connection-leak",
    "nested-acquire": "nested-acquire",
    "scale-out": "too-many-connections",
    "pooler-modes": "pooler-mode",
    "prepared-statements": "prepared-statements",
    "slow-query": "slow-query",
    "dead-connections": "dead-connections",
    "reference-service": "overload",
}
# These fixes are measured under a strain that they do not remove, and a diagnosis rightly sees it.
STILL_STRAINED = {
    "honest-load": "a lock stops the service for a second",
    "keepalive-race": "the loop is stalled, to widen the race",
    "load-shedding": "the load is twice its capacity",
    "reference-service": "the load is several times its capacity",
    "workers": "the clients keep every core full",
    "dependency-deadlock": "120 clients share 15 connections",
    "too-many-connections": "there are more clients than connections",
    "scale-out": "a lock holds up the queries",
}


def with_role(record, role):
    return [each for each in record.variants if each.role == role and not each.not_run]


def test_nine_in_ten_broken_labs_get_their_true_cause(record_of):
    found = {
        name: diagnose(of_a_lab(*with_role(record_of(name), "before"))) for name in TRUE_CAUSES
    }
    wrong = {name: each for name, each in found.items() if each.cause != TRUE_CAUSES[name]}
    assert len(wrong) <= len(found) / 10, wrong


def test_nine_in_ten_drills_get_their_true_cause(incident):
    found = {cause: diagnose(of_a_lab(incident(cause)["yours"])) for cause in drill.faults()}
    wrong = {cause: each for cause, each in found.items() if each.cause != cause}
    assert len(wrong) <= len(found) / 10, wrong


@pytest.mark.parametrize("name", [name for name in catalog.names() if name not in STILL_STRAINED])
def test_a_fix_within_its_capacity_raises_no_alarm(name, record_of):
    for fix in with_role(record_of(name), "after"):
        found = diagnose(of_a_lab(fix))
        # On a machine that something else is using, the loop really is late.
        assert found.cause is None or fix.disturbance, (fix.name, found)


def test_each_cause_has_a_chapter_and_a_row_in_the_manual():
    manual = (LABS.parent / "docs" / "diagnose.md").read_text()
    for cause in CAUSES.values():
        assert (LABS.parent / "book" / f"{cause.chapter}.md").is_file()
        assert f"| [`{cause.name}`](../book/{cause.chapter}.md) | {cause.step} |" in manual
