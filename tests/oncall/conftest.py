import secrets
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from underload.paths import LABS
from underload.stack.keeper import Keeper
from underload.stack.site import Site, reserve_ports
from underload.stack.stack import Stack

from .incident import Incident


@pytest.fixture(scope="session")
def oncall_stack():
    if sys.platform != "linux":
        pytest.skip("The page's checks are for Linux")
    folder = Path(tempfile.mkdtemp(prefix="underload-test-"))
    folder.chmod(0o711)
    with reserve_ports() as ports:
        site = Site(folder, ports, secrets.token_hex(8), code=(Path(__file__).parent, LABS))
        stack = Stack(site, lambda _: Keeper(), seed=[LABS / "shop" / "schema.sql"])
        try:
            yield stack
        finally:
            stack.stop()
            shutil.rmtree(folder)


@pytest.fixture
def incident(oncall_stack, tmp_path):
    with ExitStack() as cleanup:
        yield Incident(oncall_stack, cleanup, tmp_path)
        for app in oncall_stack.running.get("app", []):
            app.stop()  # a frozen worker may be using a whole core
