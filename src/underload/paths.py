"""Where the labs and the Docker files are: inside the wheel, or at the top of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
_HOME = PACKAGE if (PACKAGE / "labs").is_dir() else PACKAGE.parents[1]

LABS = _HOME / "labs"
DOCKER = _HOME / "docker"
