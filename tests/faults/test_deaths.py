"""A service that dies in mid-run is named, and the run gives no verdict."""

import signal

import pytest

MAIN_PROCESS = {
    "postgres": "bin/postgres -D",
    "pgbouncer": "pgbouncer.ini",
    "app": "underload.stack.entry",
    "nginx": "nginx.conf",
}


def require_the_death_is_named(command, message):
    assert command.wait() == 2
    assert message in command.stderr
    assert command.stdout == ""


@pytest.mark.parametrize(
    ("service", "number", "message"),
    [
        ("postgres", signal.SIGKILL, "postgres died: it was killed by SIGKILL"),
        ("app", signal.SIGKILL, "app-1 died: it was killed by SIGKILL"),
        ("pgbouncer", signal.SIGQUIT, "pgbouncer died: it "),
    ],
    ids=["postgres", "app", "pgbouncer"],
)
def test_a_service_dies(bench, runtime, service, number, message):
    command, run = bench.under_load(runtime)
    assert runtime == "docker" or run.shared_memory()  # which only PostgreSQL itself can free
    run.kill(service, MAIN_PROCESS[service], number)
    require_the_death_is_named(command, message)


def test_what_holds_the_services_dies(bench, runtime):
    command, run = bench.under_load(runtime)
    if runtime == "docker":
        bench.docker("kill", *run.in_docker("container", "nginx"))
        require_the_death_is_named(command, "The nginx container died")
    else:
        (conductor,) = run.warden.children()
        conductor.kill()
        require_the_death_is_named(command, "The process that sends the load died")


@pytest.mark.parametrize(
    ("pattern", "number", "message"),
    [
        ("postgres: shop shop", signal.SIGKILL, "postgres lost one of its processes"),
        ("spawn_main", signal.SIGKILL, "app-1 lost one of its processes"),
        (MAIN_PROCESS["postgres"], signal.SIGTERM, "postgres was told to shut down"),
    ],
    ids=["backend", "worker", "smart-shutdown"],
)
def test_trouble_that_the_main_process_outlives(bench, pattern, number, message):
    command, run = bench.under_load("local", workers=2)
    run.kill(None, pattern, number)
    require_the_death_is_named(command, message)


def test_a_check_does_not_hold_a_death_against_the_learner(bench):
    workspace = bench.folder / "my fix"
    assert bench.underload("start", "blocked-loop", workspace).wait() == 0
    command = bench.underload("check", workspace, "--runtime=local")
    run = command.until(lambda: bench.new_run("local"))
    command.until(lambda: "under load" in command.stderr)
    run.note_what_it_owns()
    run.kill("postgres", MAIN_PROCESS["postgres"])
    require_the_death_is_named(command, "postgres died")


def test_a_server_that_is_killed_leaves_no_semaphores(bench):
    command, run = bench.under_load("local", server="hypercorn")
    assert any("sem." in str(each) for each in run.shared_memory())
    command.signal(signal.SIGINT)
    assert command.wait() == 128 + signal.SIGINT
    assert run.shared_memory() == []
