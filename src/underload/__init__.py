"""FastAPI Under Load: run a lab, or hold its stack open, from a notebook or a script.

Everything is imported on first use, so that the command and the probe start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from underload.errors import UnderloadError

if TYPE_CHECKING:
    from underload.api import code, open_record, predict, quiz, run, settings, up
    from underload.api_learn import causes, check, drill, hint, progress, start, watch
    from underload.report.notebook import output, path, say, table

__all__ = [
    "UnderloadError",
    "causes",
    "check",
    "code",
    "drill",
    "hint",
    "open_record",
    "output",
    "path",
    "predict",
    "progress",
    "quiz",
    "run",
    "say",
    "settings",
    "start",
    "table",
    "up",
    "watch",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'underload' has no attribute {name!r}")
    homes = {
        **dict.fromkeys(("output", "path", "say", "table"), ".report.notebook"),
        **dict.fromkeys(("check", "hint", "progress", "start", "watch"), ".api_learn"),
        **dict.fromkeys(("causes", "drill"), ".api_learn"),
    }
    return getattr(import_module(homes.get(name, ".api"), __name__), name)


def __dir__() -> list[str]:
    return __all__
