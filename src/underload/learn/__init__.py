"""Exercises: workspaces, grading and progress. An exercise.py imports what it needs from here."""

from underload.learn.exercise import Exercise, target
from underload.learn.guards import (
    AsksProvider,
    Ceiling,
    Fresh,
    Guard,
    Saved,
    SlowQuery,
    ThroughPgBouncer,
)

__all__ = [
    "AsksProvider",
    "Ceiling",
    "Exercise",
    "Fresh",
    "Guard",
    "Saved",
    "SlowQuery",
    "ThroughPgBouncer",
    "target",
]
