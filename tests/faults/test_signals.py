"""Ctrl-C, SIGTERM and SIGKILL, in each phase of a run."""

import json
import signal
import subprocess

import pytest

from underload.stack import warden

LAST_WORDS = {signal.SIGINT: "interrupted.\n", signal.SIGTERM: "stopped by a signal.\n"}

each_signal = pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name
)


def require_a_clean_end(bench, command, run, number):
    if number == signal.SIGKILL:
        assert command.wait() == -number
        bench.eventually(lambda: run.leftovers() == [])
    else:
        assert command.wait() == 128 + number
        assert command.stderr.endswith(LAST_WORDS[number])
        assert run.leftovers() == []  # by the time that the prompt is back
    assert command.stdout == ""


@each_signal
def test_at_start_up(bench, runtime, number):
    command, run = bench.run_rig(runtime, duration=90)
    command.until(run.is_starting)
    run.note_what_it_owns()
    command.signal(number)
    require_a_clean_end(bench, command, run, number)


@each_signal
def test_under_load(bench, runtime, number):
    command, run = bench.under_load(runtime)
    command.signal(number)
    require_a_clean_end(bench, command, run, number)


@each_signal
def test_at_teardown(bench, runtime, number):
    command, run = bench.run_rig(runtime, pgbouncer=False, nginx=False)
    command.until(lambda: "1/1" in command.stderr)
    run.warden.suspend()  # so the teardown lasts until the signal has been sent
    command.until(lambda: "clearing up" in command.stderr)
    run.note_what_it_owns()
    command.signal(number)
    run.warden.resume()
    require_a_clean_end(bench, command, run, number)


def test_the_next_run_clears_up_after_a_killed_warden(bench, runtime):
    command, run = bench.under_load(runtime)
    command.signal(signal.SIGSTOP)  # or it would clear up in its warden's place
    run.warden.kill()
    command.signal(signal.SIGKILL)
    command.wait()
    assert run.folder in run.leftovers()

    # A dead run from long ago, whose session number has since been given to a stranger.
    older = bench.temporary / f"{warden.PREFIX}{'0' * warden.NAME_DIGITS}"
    older.mkdir()
    owner = older / warden.OWNER_FILE
    shell = ["sh", "-c", "cat; echo $?"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen(shell, start_new_session=True, **pipes) as same_number,
        subprocess.Popen(shell, cwd=run.folder, **pipes) as looking_inside,
    ):
        owner.write_text(json.dumps({"session": same_number.pid, "runtime": "local"}))
        bench.underload("run", "rig", "--json", "--runtime=local").require_right_result("local")
        assert [each.communicate()[0] for each in (same_number, looking_inside)] == [b"0\n"] * 2
    assert run.leftovers() == []
    assert not older.exists()
