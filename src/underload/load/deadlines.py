"""Time limits for many tasks on one timer. `asyncio.timeout` would add a sixth to each request."""

import asyncio
import time
from typing import Any, Self


class Deadlines:
    """Use as `with deadlines.until(moment):`. No moment may be earlier than the one before it."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._moments: dict[Any, float] = {}  # by task; the earliest is first
        self._is_timer_set = False

    def until(self, moment: float) -> Self:
        self._moments[asyncio.current_task(self._loop)] = moment
        if not self._is_timer_set:
            self._set_timer(moment)
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        task: Any = asyncio.current_task(self._loop)
        has_expired = self._moments.pop(task, None) is None
        # If someone else has cancelled the task too, that must go through.
        if has_expired and task.uncancel() == 0 and kind is asyncio.CancelledError:
            raise TimeoutError

    def _set_timer(self, moment: float) -> None:
        self._is_timer_set = True
        self._loop.call_later(max(moment - time.monotonic(), 0.001), self._expire)

    def _expire(self) -> None:
        self._is_timer_set = False
        now, expired = time.monotonic(), []
        for task, moment in self._moments.items():
            if moment > now:
                self._set_timer(moment)
                break
            expired.append(task)
        for task in expired:
            del self._moments[task]
            task.cancel()
