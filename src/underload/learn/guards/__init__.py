"""Evidence that an application's right answers were earned.

A guard never reads the learner's code. It asks PostgreSQL, PgBouncer or the payment provider what
happened, and holds that against the answers. These catch shortcuts; they are not a sandbox.
"""

from underload.learn.guards.base import Guard, all_but, finding
from underload.learn.guards.fresh import Fresh
from underload.learn.guards.limits import Ceiling, LimitsKept, Pooled, ThroughPgBouncer
from underload.learn.guards.work import AsksProvider, SlowQuery
from underload.learn.guards.writes import Saved, StoredOnce, TakesStock

__all__ = [
    "AsksProvider",
    "Ceiling",
    "Fresh",
    "Guard",
    "LimitsKept",
    "Pooled",
    "Saved",
    "SlowQuery",
    "StoredOnce",
    "TakesStock",
    "ThroughPgBouncer",
    "all_but",
    "finding",
]
