import json
import shutil
from pathlib import Path

import pytest

import underload
from underload import UnderloadError
from underload.learn import settings_file
from underload.learn.assignment import find
from underload.learn.workspace import MARKER, Workspace

FORMAT_1 = Path(__file__).parents[1] / "formats" / "workspace-1"


def test_start_then_three_hints_then_the_solution(tmp_path, cli):
    folder = tmp_path / "новая папка"
    assert "p50" in cli("start", "blocked-loop", folder).stdout
    app = (folder / "app.py").read_text()
    hints = [json.loads(cli("hint", folder, "--json").stdout) for _ in range(4)]
    assert tuple(hint["text"] for hint in hints[:3]) == find("blocked-loop").hints
    assert [hint["solution"] for hint in hints] == [False, False, False, True]
    assert "+import httpx" in hints[3]["text"]
    assert "httpx" in underload.hint(folder)._repr_html_()
    assert (folder / "app.py").read_text() == app


@pytest.mark.parametrize(
    "command",
    ["start blocked-loop {0}", "check {0} --record {0}/app.py", "progress --html {0}/app.py"],
)
def test_no_command_overwrites_an_edit(workspace, cli, command):
    app = workspace.folder / "app.py"
    app.write_text("# mine")
    assert cli(*(word.format(workspace.folder) for word in command.split())).returncode == 2
    assert app.read_text() == "# mine"


def test_a_notebook_cell_can_run_twice(workspace):
    (workspace.folder / "app.py").write_text("# mine")
    assert "as you left them" in repr(underload.start("blocked-loop", workspace.folder))
    with pytest.raises(UnderloadError, match="already has"):
        underload.start("too-many-connections", workspace.folder)
    assert (workspace.folder / "app.py").read_text() == "# mine"


def test_a_folder_with_a_clash_gets_no_file_at_all(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(UnderloadError, match=r"already has README\.md"):
        Workspace.create(find("blocked-loop"), tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["README.md"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("app.py", None, "Cannot read"),
        ("app.py", "# ёж".encode("cp1251"), "not UTF-8"),
        ("settings.toml", b"uvicorn.loop = uvloop", "settings.toml: .*line 1"),
        ("settings.toml", b"wrokers = 2", "Did you mean 'workers'"),
        ("settings.toml", b"uvicorn.loop = [1]", "must be a number"),
        (MARKER, None, "not a workspace"),
        (MARKER, b"[", "damaged"),
        (MARKER, b'{"format": 2}', "Upgrade"),
    ],
)
def test_a_bad_file_is_named(workspace, name, content, message):
    (workspace.folder / name).unlink()
    if content:
        (workspace.folder / name).write_bytes(content)
    with pytest.raises(UnderloadError, match=message):
        underload.check(workspace.folder, runtime="local")


def test_a_fixed_setting_is_reported_and_not_applied():
    text = "app.pool_size = 7\nworkers = 1\npostgres.max_connections = 100\ncode = 'fixed.py'"
    settings, tampered = settings_file.read(find("too-many-connections"), text)
    assert tampered == ["uvicorn.workers", "code"]
    assert [settings[key] for key in ("app.pool_size", *tampered)] == [7, 4, "app.py"]


def test_only_modules_and_packages_are_sent(workspace):
    for name in ("db/__init__.py", "db/pool.py", "venv/lib/big.py", ".hidden.py"):
        (workspace.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace.folder / name).touch()
    assert set(workspace.read()) == {"app.py", "settings.toml", "db/__init__.py", "db/pool.py"}


@pytest.mark.parametrize("seconds", [0, 901, float("nan")])
def test_up_is_bounded(seconds):
    with pytest.raises(UnderloadError, match="from 1 to 900"):
        underload.watch("blocked-loop", seconds=seconds)


def test_format_1_still_opens(tmp_path):
    workspace = Workspace.open(shutil.copytree(FORMAT_1, tmp_path / "old"))
    settings, tampered = settings_file.read(workspace.assignment, workspace.read()["settings.toml"])
    assert (settings["app.pool_size"], tampered) == (13, [])
    assert workspace.next_hint()[0] == 2
