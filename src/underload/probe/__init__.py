"""Runs inside the application: follows each request and samples the loop, threads and pools.

This package imports nothing else of ours, and no library that the application has not imported
or asked for.
"""

from underload.probe.asgi import Probe

__all__ = ["Probe"]
