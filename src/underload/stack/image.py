"""The image that every container of a lab runs: its name, and how it gets built."""

import hashlib
import subprocess
import sys
from collections.abc import Callable

from underload.errors import UnderloadError
from underload.paths import DOCKER

DEFAULT_BASE = "debian:13-slim"
BOOTSTRAPPED_BASE = "underload-base:13"  # what docker/base-image.sh makes

PULL_TIMEOUT_S = 60
LOG_LINES = 20


def tag() -> str:
    """The image's name, which changes whenever its recipe does."""
    recipe = b"".join((DOCKER / name).read_bytes() for name in ("Dockerfile", "requirements.txt"))
    return f"underload:{hashlib.sha256(recipe).hexdigest()[:12]}"


def exists() -> bool:
    return _is_present(tag())


def base_obstacle() -> str | None:
    """Why there is no base to build on, or None. Pulls the default base if none is here."""
    if _base_at_hand():
        return None
    try:
        pull = _run("docker", "pull", "--quiet", DEFAULT_BASE, timeout=PULL_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        return f"pulling {DEFAULT_BASE} took more than {PULL_TIMEOUT_S} s"
    return f"{DEFAULT_BASE} cannot be pulled" if pull.returncode else None


def build(say: Callable[[str], None]) -> None:
    """Build the image, and first its base where no registry supplies one."""
    _require("Docker's engine does not answer", "docker", "version")
    if obstacle := base_obstacle():
        say(f"Making a base image with debootstrap, since {obstacle} (about 30 s).")
        _require("The base image could not be made", "sh", str(DOCKER / "base-image.sh"))
    say(f"Building the image {tag()} with PostgreSQL, PgBouncer and nginx (once, about 2 minutes).")
    base = f"BASE={_base_at_hand()}"
    command = ("docker", "build", "--force-rm", "--build-arg", base, "--tag", tag(), str(DOCKER))
    _require("The image could not be built", *command)


def _base_at_hand() -> str | None:
    # Ours comes first: it holds this machine's certificate authorities, and was made on purpose.
    return next(filter(_is_present, (BOOTSTRAPPED_BASE, DEFAULT_BASE)), None)


def _is_present(image: str) -> bool:
    return _run("docker", "image", "inspect", image).returncode == 0


def _require(problem: str, *command: str) -> None:
    result = _run(*command)
    if result.returncode:
        log = "\n".join(result.stdout.splitlines()[-LOG_LINES:])
        raise UnderloadError(f"{problem}:\n{log}")


def _run(*command: str, timeout: float | None = None) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=timeout,
        )
    except FileNotFoundError:
        raise UnderloadError(f"The image needs {command[0]}, which is not installed.") from None


def main() -> int:
    try:
        if not exists():
            build(lambda message: print(message, flush=True))
    except UnderloadError as error:
        print(error, file=sys.stderr)
        return 2
    print(f"The image {tag()} is ready.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
