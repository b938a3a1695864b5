"""The pins agree with pyproject.toml, and an installed copy runs a lab far from the checkout."""

import json
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
BASE = [Requirement(line) for line in PROJECT["dependencies"]]
EXTRAS = [
    requirement
    for lines in PROJECT["optional-dependencies"].values()
    for requirement in map(Requirement, lines)
    if requirement.name != PROJECT["name"]
]


def pins(file):
    """The (name, version) pairs in a requirements file, which may hold nothing but exact pins."""
    found = set()
    for line in (ROOT / file).read_text().splitlines():
        if not line.startswith("#"):
            requirement = Requirement(line)
            (exact,) = requirement.specifier
            assert exact.operator == "=="
            found.add((canonicalize_name(requirement.name), exact.version))
    return found


@pytest.mark.parametrize(
    ("file", "wanted"), [("requirements.txt", BASE + EXTRAS), ("docker/requirements.txt", BASE)]
)
def test_pins_satisfy_pyproject(file, wanted):
    pinned = pins(file)
    for requirement in wanted:
        versions = [v for name, v in pinned if name == canonicalize_name(requirement.name)]
        assert versions, f"{requirement} is not pinned: run `make pins`"
        assert all(v in requirement.specifier for v in versions), f"{requirement}: {versions}"


def test_the_image_has_the_same_versions_and_no_extras():
    in_image = pins("docker/requirements.txt")
    assert in_image <= pins("requirements.txt")
    assert not {name for name, _ in in_image} & {canonicalize_name(each.name) for each in EXTRAS}


def run(*command, cwd, statuses=(0,)):
    """Standard output of a command that sees nothing of this checkout or its saved records."""
    hidden = ("UNDERLOAD_", "PYTHONPATH", "VIRTUAL_ENV")
    env = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=600)
    assert result.returncode in statuses, result.stdout + result.stderr
    return result.stdout


def uv(*arguments, cwd):
    run(sys.executable, "-m", "uv", "--system-certs", *arguments, cwd=cwd)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    # With no --wheel, uv builds it from the source archive, which is thereby tested too.
    uv("build", "--python", sys.executable, "--out-dir", folder, ROOT, cwd=folder)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture
def git_url(tmp_path):
    """A new repository that holds the working tree as it is now."""
    repository = tmp_path / "repository"
    run("git", "init", repository, cwd=tmp_path)
    git = ("git", f"--git-dir={repository / '.git'}", f"--work-tree={ROOT}")
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, *author, "commit", "--no-gpg-sign", "--no-verify", "--message", "All", cwd=ROOT)
    return f"git+{repository.as_uri()}"


def test_the_wheel_carries_labs_and_docker_files_and_no_bytecode(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    wanted = [*ROOT.glob("labs/**/*.py"), *ROOT.glob("docker/*")]
    assert {f"underload/{path.relative_to(ROOT).as_posix()}" for path in wanted} <= names
    assert [name for name in names if "__pycache__" in name or name.endswith(".pyc")] == []


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_an_installed_copy_runs_a_lab(source, request, tmp_path):
    package = request.getfixturevalue(source)
    # uv splits the value of --constraints at spaces, and the checkout's path may hold some.
    (tmp_path / "pins.txt").write_text((ROOT / "requirements.txt").read_text())
    uv("venv", "--python", sys.executable, cwd=tmp_path)
    # With no --python, `python -m uv` installs into the environment that runs the tests.
    install = ("pip", "install", "--python", tmp_path / ".venv", "--compile-bytecode")
    uv(*install, "--constraints", "pins.txt", package, cwd=tmp_path)

    command = (tmp_path / ".venv/bin/underload", "run", "blocked-loop", "--runtime", "local")
    result = json.loads(run(*command, "--json", cwd=tmp_path, statuses=(0, 3)))

    assert (result["lab"], result["runtime"]) == ("blocked-loop", "local")
    assert result["verdict"] in ("holds", "inconclusive")
    assert {"before", "after"} <= {each["role"] for each in result["variants"] if each["ok"]}
