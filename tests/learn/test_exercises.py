"""Every exercise: untouched, solved, and with each attempt in attempts/NAME.toml."""

import functools
import json
import tomllib
from pathlib import Path

import pytest

from underload.lab import catalog
from underload.learn import settings_file
from underload.learn.assignment import find, has_exercise
from underload.learn.grade import grade
from underload.learn.workspace import Workspace, editable_files

ATTEMPTS = Path(__file__).parent / "attempts"
NAMES = [name for name in catalog.names() if has_exercise(catalog.find(name))]


@functools.cache
def attempts(name, kind):
    file = ATTEMPTS / f"{name}.toml"
    return tomllib.loads(file.read_text("utf-8")).get(kind, {}) if file.exists() else {}


def every(kind):
    found = [(name, key, each) for name in NAMES for key, each in attempts(name, kind).items()]
    cases = [pytest.param(name, each, id=f"{name}-{key}") for name, key, each in found]
    return pytest.mark.parametrize(("name", "attempt"), cases)


def files_of(assignment, attempt):
    named = {key: attempt[key] for key in ("code", "sql") if key in attempt}
    files = assignment.code({**assignment.start, **named})
    for old, new in attempt.get("edits", []):
        assert files["app.py"].count(old) == 1, old
        files["app.py"] = files["app.py"].replace(old, new)
    if "migration" in attempt:
        files["migration.sql"] = attempt["migration"]
    settings = {k: v for k, v in assignment.start.items() if assignment.may_change(k)}
    settings = {k: v for k, v in settings.items() if k != "sql"} | attempt.get("settings", {})
    files["settings.toml"] = "".join(f'"{k}" = {json.dumps(v)}\n' for k, v in settings.items())
    return files


@pytest.fixture
def graded(name, tmp_path, capsys):
    """Grade these files, and return the claims that were not met."""

    def run(files, expected):
        workspace = Workspace.create(find(name), tmp_path)
        for filename, text in files.items():
            (tmp_path / filename).write_text(text, "utf-8")
        record = grade(workspace, "local", print, lambda _: None)
        report = "\n".join(f"{c.outcome}: {c.claim}: {c.evidence}" for c in record.checks)
        print(report)
        assert record.variants, "it never ran, so this shows nothing"
        if record.verdict == "inconclusive":
            with capsys.disabled():
                print(f"\n{name} is inconclusive:\n{report}")
        else:
            assert record.verdict == expected
        return "\n".join(c.claim for c in record.checks if c.outcome in ("fails", "inconclusive"))

    return run


@pytest.mark.parametrize("name", NAMES)
def test_the_untouched_workspace_fails(graded):
    assert graded({}, "fails")


@pytest.mark.parametrize("name", NAMES)
def test_the_solution_passes(name, graded):
    assignment = find(name)
    graded(editable_files(assignment, assignment.solution), "holds")


@every("real")
def test_another_real_fix_passes(name, attempt, graded):
    graded(files_of(find(name), attempt), "holds")


@every("fake")
def test_a_fake_fix_is_caught(name, attempt, graded):
    assert attempt["caught_by"] in graded(files_of(find(name), attempt), "fails")


@pytest.mark.parametrize("name", NAMES)
def test_the_solution_needs_only_what_may_be_changed(name):
    assignment = find(name)
    for wanted in (assignment.start, assignment.solution):
        text = settings_file.write(assignment, wanted)
        settings, tampered = settings_file.read(assignment, text)
        assert not tampered
        assert {**settings, "code": "", "sql": ""} == {**wanted, "code": "", "sql": ""}
    assert assignment.may_change("sql") or assignment.start.get("sql") == wanted.get("sql")


@pytest.mark.parametrize("name", [name for name in NAMES if catalog.find(name).lab.core])
def test_the_core_path_has_another_fix_and_two_fakes(name):
    assert len(attempts(name, "real")) >= 1
    assert len(attempts(name, "fake")) >= 2


def test_every_file_of_attempts_belongs_to_an_exercise():
    assert {file.stem for file in ATTEMPTS.iterdir()} <= set(NAMES)
