"""A stack that is held open in a real Jupyter kernel."""

import subprocess

import pytest
from jupyter_client import KernelManager

PATIENCE_S = 90


class Notebook:
    def __init__(self, manager):
        self.manager = manager
        self.client = manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(PATIENCE_S)

    def outcome(self):
        """The oldest running cell's error, or None."""
        reply = self.client.get_shell_msg(timeout=PATIENCE_S)
        if reply["msg_type"] != "execute_reply":
            return self.outcome()
        content = reply["content"]
        return None if content["status"] == "ok" else f"{content['ename']}: {content['evalue']}"

    def begin(self, code):
        self.client.execute(code, stop_on_error=False)

    def run(self, code):
        self.begin(code)
        return self.outcome()


@pytest.fixture
def notebook(bench):
    manager = KernelManager(connection_file=str(bench.folder / "kernel.json"))
    own = {"IPYTHONDIR": str(bench.folder / "ipython")}
    manager.start_kernel(env=bench.env | own, stdout=subprocess.DEVNULL)
    try:
        opened = Notebook(manager)
        yield opened
        opened.client.stop_channels()
    finally:
        manager.shutdown_kernel(now=True)


def test_a_held_stack_outlasts_an_interrupt_and_a_death_but_not_a_restart(bench, runtime, notebook):
    assert (
        notebook.run(f"import underload; stack = underload.up('rig', runtime={runtime!r})") is None
    )
    run = bench.new_run(runtime)

    notebook.begin("stack.psql('SELECT pg_sleep(300)')")
    bench.eventually(run.is_under_load)
    notebook.manager.interrupt_kernel()
    assert notebook.outcome().startswith("KeyboardInterrupt")
    cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    assert notebook.run(f"assert '(1 row)' in stack.psql({cancel!r})") is None
    assert notebook.run("assert '1000' in stack.psql('SELECT count(*) FROM products')") is None

    run.kill("nginx", "nginx.conf")
    assert "nginx died" in bench.eventually(lambda: notebook.run("stack.psql('SELECT 1')"))
    assert notebook.run("assert 'startup complete' in stack.log()") is None

    run.note_what_it_owns()
    notebook.manager.restart_kernel()
    bench.eventually(lambda: run.leftovers() == [])
