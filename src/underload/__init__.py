"""FastAPI Under Load: run a lab, or hold its stack open, from a notebook or a script.

Everything is imported on first use, so that the command and the probe start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from underload.errors import UnderloadError

if TYPE_CHECKING:
    from underload.api import code, open_record, run, settings, up
    from underload.report.notebook import output, path, say, table

__all__ = [
    "UnderloadError",
    "code",
    "open_record",
    "output",
    "path",
    "run",
    "say",
    "settings",
    "table",
    "up",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'underload' has no attribute {name!r}")
    displays_only = name in ("output", "path", "say", "table")
    return getattr(import_module(".report.notebook" if displays_only else ".api", __name__), name)


def __dir__() -> list[str]:
    return __all__
