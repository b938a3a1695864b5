import subprocess
import sys

import pytest

from underload.learn.assignment import find
from underload.learn.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace.create(find("blocked-loop"), tmp_path / "моя папка [1]")


@pytest.fixture
def cli():
    def run(*arguments):
        command = [sys.executable, "-m", "underload", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert "Traceback" not in result.stderr
        return result

    return run
