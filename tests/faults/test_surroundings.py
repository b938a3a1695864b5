"""Other runs, other programs' ports, an engine that does not answer, and an ordinary user."""

import json
import os
import pwd
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

import underload
from underload.stack import site


def test_a_lab_runs_from_start_to_end_beside_another(bench, runtime):
    first, its_run = bench.under_load(runtime)
    second, other_run = bench.run_rig(runtime)
    second.require_right_result(runtime)
    assert other_run.leftovers() == []
    first.until(its_run.is_under_load)
    first.signal(signal.SIGHUP)  # its terminal is closed
    assert first.wait() == 128 + signal.SIGHUP


def test_a_block_of_ports_is_passed_over_if_any_of_them_is_taken(monkeypatch):
    step, usual = site.FIRST_PORTS.step, site.FIRST_PORTS.start
    spoiled, free = blocks = range(usual - 2 * step, usual, step)  # no other run looks here
    monkeypatch.setattr(site, "FIRST_PORTS", blocks)
    with (
        socket.create_server(("127.0.0.1", spoiled + step - 1)),
        underload.up("blocked-loop", runtime="local") as stack,
    ):
        assert free < urlsplit(stack.url).port < free + step
        with pytest.raises(underload.UnderloadError, match="no free ports"):
            underload.up("blocked-loop", runtime="local")


def test_a_port_is_taken_after_it_was_set_aside(bench, runtime):
    command, _ = bench.run_rig(runtime)
    (claim,) = psutil.Process(command.process.pid).net_connections("tcp")
    port = claim.laddr.port + 1 + site.PORT_NAMES.index("pgbouncer")  # it waits for PostgreSQL
    with socket.create_server(("127.0.0.1", port)) as stranger:
        if runtime == "docker":  # the containers have a loopback of their own
            command.require_right_result(runtime)
        else:
            assert command.wait() == 2
            assert f"Another program has taken port {port}" in command.stderr
        stranger.setblocking(False)
        with pytest.raises(BlockingIOError):
            stranger.accept()


@pytest.mark.parametrize("runtime", ["docker"], indirect=True)
def test_an_engine_that_is_silent_or_absent(bench, runtime):
    reasons = {
        "silent": "the Docker engine did not answer in 5 s",
        "absent": "the Docker engine is not running",
    }
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(str(bench.folder / "silent"))
        silent.listen()  # the kernel accepts for it
        started = {}
        for name, reason in reasons.items():
            env = {"DOCKER_HOST": f"unix://{bench.folder / name}", "COLUMNS": "40"}
            started[reason] = [
                bench.underload("run", "rig", "--json", *choice, env=env)
                for choice in ([], ["--runtime=docker"])
            ]
        for reason, (by_default, insisting) in started.items():
            by_default.require_right_result("local")
            remarks = [x for x in by_default.stderr.splitlines() if not x.startswith("rig: ")]
            assert remarks == [f"Running locally, because {reason}."]
            assert insisting.wait() == 2
            assert f"Cannot use Docker: {reason}. Try `--runtime local`." in insisting.stderr


@pytest.fixture(scope="module")
def ordinary_user():
    """Popen's options for one, who may use Docker if there is an engine."""
    if os.geteuid() != 0:
        return {}
    nobody, engine = pwd.getpwnam("nobody"), Path("/var/run/docker.sock")
    groups = [engine.stat().st_gid] if engine.exists() else []
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": groups}


@pytest.fixture(scope="module")
def set_up_checkout(checkout, ordinary_user):
    """By `make`, from a Python that the user can reach: ours may be under root's home."""

    def suits(python):
        probe = [python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]
        try:
            return subprocess.run(probe, cwd=checkout, **ordinary_user).returncode == 0
        except OSError:
            return False

    python = next(filter(suits, [Path(sys.executable).resolve(), "/usr/bin/python3"]), None)
    if python is None:
        pytest.skip("An ordinary user can reach no Python that is new enough")
    # Debian's Python comes without pip, which `make` would use only to install uv.
    subprocess.run([python, "-m", "venv", "--without-pip", checkout / ".venv"], check=True)
    (checkout / ".venv/bin/uv").write_bytes((Path(sys.executable).parent / "uv").read_bytes())
    (checkout / ".venv/bin/uv").chmod(0o755)
    subprocess.run(["make", ".venv/has-base"], cwd=checkout, check=True)
    return checkout


def test_make_lab_as_an_ordinary_user(bench, runtime, set_up_checkout, ordinary_user):
    env = {"PYTHONPATH": "", "MAKEFLAGS": ""}
    if ordinary_user:
        # Docker hands these proxies to every container.
        proxies = {"default": {"httpProxy": bench.env["http_proxy"]}}
        (bench.folder / ".docker").mkdir()
        (bench.folder / ".docker/config.json").write_text(json.dumps({"proxies": proxies}))
        env["HOME"] = str(bench.folder)
    argv = ("make", "lab", "LAB=rig", f"RUNTIME={runtime}")
    command = bench.start(*argv, env=env, cwd=set_up_checkout, **ordinary_user)
    run = command.until(lambda: bench.new_run(runtime))
    assert run.folder.stat().st_uid != 0
    assert command.wait() == 0
    assert runtime in command.stdout
    assert "None fails" in command.stdout
