"""Choose between Docker and local processes."""

import os
from collections.abc import Callable
from typing import Literal, get_args

from underload.errors import UnderloadError, unknown
from underload.stack import compose, image

Runtime = Literal["docker", "local"]
RUNTIMES: tuple[Runtime, ...] = get_args(Runtime)


def choose(wanted: str | None, say: Callable[[str], None]) -> Runtime:
    wanted = wanted or os.environ.get("UNDERLOAD_RUNTIME")
    if wanted == "local":
        return "local"
    if wanted and wanted != "docker":
        raise unknown("runtime", wanted, RUNTIMES)
    obstacle = compose.obstacle()
    if wanted and obstacle:
        raise UnderloadError(f"Cannot use Docker: {obstacle}. Try `--runtime local`.")
    if not wanted and (obstacle := obstacle or (None if image.exists() else image.base_obstacle())):
        say(f"Running locally, because {obstacle}.")
        return "local"
    return "docker"


if __name__ == "__main__":
    print(choose(None, say=lambda _: None))
