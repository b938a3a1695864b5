"""Real services for the tests, which of them are long, and the rule that CI may skip nothing."""

import functools
import os
import secrets
import shutil
import tempfile
from pathlib import Path

import pytest

from underload.lab.run import run_or_reuse
from underload.paths import LABS
from underload.stack import compose, image
from underload.stack.keeper import Keeper
from underload.stack.postgres import Postgres
from underload.stack.site import Site, reserve_ports

TESTS = Path(__file__).parent
LONG = ("faults", "site", "learn/test_drills.py", "test_labs_diagnosed.py")
HEADLINE_LABS = ("too-many-connections", "blocked-loop", "prepared-statements")


@functools.cache
def why_not_docker():
    return compose.obstacle() or (None if image.exists() else image.base_obstacle())


@pytest.fixture(autouse=True)
def progress_home(tmp_path_factory, monkeypatch):
    """No test may add to the progress of whoever runs it."""
    home = tmp_path_factory.getbasetemp() / f"home-{secrets.token_hex(4)}"
    monkeypatch.setenv("UNDERLOAD_HOME", str(home))
    return home


@pytest.fixture(params=["local", "docker"])
def runtime(request):
    if request.param == "docker" and (reason := why_not_docker()):
        pytest.skip(f"Docker cannot be used: {reason}")
    return request.param


@functools.cache
def run_once(name, runtime):
    try:
        return run_or_reuse(name, runtime, say=print, progress=print)
    except Exception as error:  # cached too, or the next test would be a retry
        return error


@pytest.fixture
def record_of(runtime):
    """A lab's record by its name. Each lab runs once in each runtime, whoever asks."""

    def record_of(name):
        outcome = run_once(name, runtime)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    return record_of


@pytest.fixture(scope="session")
def database_url():
    """A throwaway cluster with the shop's tables."""
    folder = Path(tempfile.mkdtemp(prefix="underload-test-"))
    folder.chmod(0o711)
    with reserve_ports() as ports:
        site = Site(folder, ports, secrets.token_hex(8), code=(LABS,))
        postgres = Postgres("postgres", site, Keeper())
        try:
            postgres.launch({})
            postgres.wait_until_ready()
            postgres.seed([LABS / "shop" / "schema.sql"])
            postgres.reset([])
            yield site.database_url()
        finally:
            postgres.stop()
            shutil.rmtree(folder)


@pytest.fixture(scope="session")
def incident(tmp_path_factory):
    """The record of an untouched drill's check, by its cause. Each runs once, whoever asks."""
    from underload.learn import actions, drill

    seeds = {drill.cause_of(seed): seed for seed in range(1, len(drill.faults()) + 1)}

    @functools.cache
    def run_once(cause):
        try:
            workspace = actions.start_drill(seeds[cause], tmp_path_factory.mktemp("shop"), print)
            return actions.check(workspace, "local", print, lambda _: None).record
        except Exception as error:  # cached too, or the next test would be a retry
            return error

    def record_of(cause):
        if isinstance(outcome := run_once(cause), Exception):
            raise outcome
        return outcome

    return record_of


def is_long(test):
    parameters = test.callspec.params if hasattr(test, "callspec") else {}
    runs_a_lab = "name" in parameters and {"record_of", "graded"} & set(test.fixturenames)
    return (
        parameters.get("runtime") == "docker"
        or (runs_a_lab and parameters["name"] not in HEADLINE_LABS)
        or any(test.path.is_relative_to(TESTS / each) for each in LONG)
    )


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for test in filter(is_long, items):
        test.add_marker("long")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true" and compose.obstacle() is None:
        report.outcome = "failed"
        report.longrepr = f"With a Docker engine, CI may skip nothing: {report.longrepr}"
    return report
