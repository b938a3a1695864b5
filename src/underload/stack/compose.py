"""Drive Docker Compose, in either of its spellings."""

import json
import os
import shutil
import subprocess
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from underload.errors import UnderloadError
from underload.paths import DOCKER, LABS, PACKAGE
from underload.stack import image
from underload.stack.site import LOOPBACK

ENGINE_TIMEOUT_S = 5


def obstacle() -> str | None:
    """Why Docker cannot be used, if it cannot."""
    if not shutil.which("docker"):
        return "Docker is not installed"
    try:
        answer = _docker("version", timeout=ENGINE_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        return f"the Docker engine did not answer in {ENGINE_TIMEOUT_S} s"
    if "permission denied" in answer.stderr:
        return "this user may not use the Docker engine"
    if answer.returncode:
        return "the Docker engine is not running"
    return None if _compose_command() else "Docker Compose is not installed"


@cache
def _compose_command() -> list[str]:
    if _docker("compose", "version").returncode == 0:
        return ["docker", "compose"]
    return ["docker-compose"] if shutil.which("docker-compose") else []


def _docker(*arguments: str, timeout: float = 60) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["docker", *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )


def run(folder: Path, containers: Sequence[str], publish: Sequence[int], argv: list[str]) -> int:
    """Start the containers, then run argv in `load` on this process's standard streams."""
    files = [DOCKER / "compose.yaml"]
    if publish:
        ports = [f"{LOOPBACK}:{port}:{port}" for port in publish]
        files.append(folder / "publish.json")
        files[-1].write_text(
            json.dumps({"services": {"postgres": {"network_mode": "bridge", "ports": ports}}})
        )
    compose = [*_compose_command(), "--project-name", folder.name, *(f"--file={f}" for f in files)]
    env = os.environ | {
        "UNDERLOAD_IMAGE": image.tag(),
        "UNDERLOAD_PACKAGE": str(PACKAGE),
        "UNDERLOAD_LABS": str(LABS),
    }
    counts = Counter(containers)
    started = subprocess.run(
        [*compose, "up", "--detach", "--scale", f"app={counts['app']}", *counts],
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if started.returncode:
        raise UnderloadError(f"Compose could not start the containers:\n{started.stderr[-1500:]}")
    return subprocess.call([*compose, "run", "-T", "--no-deps", "load", *argv], env=env)


def remove(project: str) -> bool:
    """Remove a run's containers and volume. By label, so it also works for a run long dead."""
    listing = ["ls", "--quiet", f"--filter=label=com.docker.compose.project={project}"]
    for kind, scope in (("container", ["--all"]), ("volume", [])):
        try:
            found = _docker(kind, *listing, *scope)
            found.check_returncode()
            if names := found.stdout.split():
                _docker(kind, "rm", "--force", *names).check_returncode()
        except (OSError, subprocess.SubprocessError):
            return False
    return True
