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
from underload.learn.rival import Cheaper

__all__ = [
    "AsksProvider",
    "Ceiling",
    "Cheaper",
    "Exercise",
    "Fresh",
    "Guard",
    "Saved",
    "SlowQuery",
    "ThroughPgBouncer",
    "target",
]
