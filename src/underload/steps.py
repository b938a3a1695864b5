"""The five steps of a request, and `other` for the handler's own work and its upstream calls."""

from typing import Literal, get_args

Step = Literal["connection", "loop", "routing", "pool", "database", "other"]

STEPS: tuple[Step, ...] = get_args(Step)

STEP_TITLES: dict[Step, str] = {
    "connection": "Connection",
    "loop": "Event loop",
    "routing": "Routing",
    "pool": "Pool",
    "database": "Database",
    "other": "Handler",
}
