"""Declare a lab, run it and judge it. A lab.py imports what it needs from here."""

from underload.lab.declare import Expect, Lab, Results, Variant, sweep
from underload.load.flow import Route

__all__ = ["Expect", "Lab", "Results", "Route", "Variant", "sweep"]
