"""Find the application's own line among the callers, without keeping any frame alive."""

import sys
from functools import lru_cache
from pathlib import PurePath
from types import CodeType, FrameType

Place = tuple[CodeType, int]

_PLUMBING = {"underload", "asyncpg", "databases", "sqlalchemy", "sqlmodel"}
_PLUMBING |= {"anyio", "fastapi", "starlette", *sys.stdlib_module_names}


def caller() -> Place | None:
    place = _first_own(sys._getframe(1))
    if place is None and (greenlet := sys.modules.get("greenlet")):
        # Async SQLAlchemy works in a greenlet, whose stack leaves out the code that awaits it.
        parent = greenlet.getcurrent().parent
        return None if parent is None else _first_own(parent.gr_frame)
    return place


def describe(place: Place | None) -> str:
    if place is None:
        return "an unknown line"
    code, line = place
    return f"{'/'.join(PurePath(code.co_filename).parts[-2:])}:{line} in {code.co_name}"


def _first_own(frame: FrameType | None) -> Place | None:
    while frame is not None:
        if not _is_plumbing(frame.f_globals.get("__name__")):
            return frame.f_code, frame.f_lineno
        frame = frame.f_back
    return None


@lru_cache(maxsize=1024)
def _is_plumbing(module: str | None) -> bool:
    return module is None or module.partition(".")[0] in _PLUMBING
