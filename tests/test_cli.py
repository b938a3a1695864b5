import json
import subprocess
import sys
from pathlib import Path

import pytest

from underload.lab import catalog

RECORD = Path(__file__).parent / "formats" / "record-1.json"


def underload(*arguments, **options):
    command = [sys.executable, "-m", "underload", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def test_list_names_every_lab_with_its_step():
    listed = {row["name"]: row["step"] for row in json.loads(underload("list", "--json").stdout)}
    assert sorted(listed) == catalog.names()
    assert listed["blocked-loop"] == "loop"
    assert max(map(len, underload("list").stdout.splitlines())) <= 80


def test_listing_loads_no_heavy_library():
    heavy = {"pydantic", "aiohttp", "sqlalchemy", "psycopg", "fastapi", "rich", "matplotlib"}
    code = "import sys, underload.cli as c; c.main(['list']); print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "underload.lab.catalog" in loaded.split()
    assert not heavy & set(loaded.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "too-many-conections"], "Did you mean 'too-many-connections'?"),
        (["run", "blocked-loop", "--set", "workers"], "not NAME=VALUE"),
        (["run", "blocked-loop", "--set", "workers=many"], "whole number"),
        (["run", "blocked-loop", "--record", "no/such/run.json"], "not a writable folder"),
        (["show", "nothing.json"], "Cannot read nothing.json"),
    ],
)
def test_bad_input_gets_a_sentence_and_status_2(arguments, message, tmp_path):
    result = underload(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_a_service_that_will_not_start_is_reported_with_its_log(runtime):
    result = underload("run", "blocked-loop", "--runtime", runtime, "--set", "postgres.no_such=1")
    assert result.returncode == 2
    assert "postgres would not start" in result.stderr
    assert 'unrecognized configuration parameter "no_such"' in result.stderr
    assert "Traceback" not in result.stderr


def test_a_missing_engine_is_named(tmp_path):
    result = underload("run", "blocked-loop", "--runtime", "docker", env={"PATH": str(tmp_path)})
    assert result.returncode == 2
    assert "Docker is not installed" in result.stderr


def test_a_what_if_run_is_measured_saved_and_shown_again(tmp_path):
    file = tmp_path / "мой run.json"
    changes = ["--set", "payment.clients=0", "--set", "duration=0.3"]
    result = underload(
        "run", "blocked-loop", "--runtime=local", "--json", "--record", file, *changes
    )
    summary = json.loads(result.stdout)
    assert summary["verdict"] != "holds"  # with no payments, nothing blocks
    assert result.returncode == {"fails": 1, "inconclusive": 3}[summary["verdict"]]
    assert [list(variant["routes"]) for variant in summary["variants"]] == [["product"]] * 4
    assert json.loads(underload("show", file, "--json").stdout) == summary


def test_show_is_clean_when_piped():
    result = underload("show", RECORD)
    assert result.returncode == 0
    assert "requests.get" in result.stdout
    assert "\x1b" not in result.stdout
