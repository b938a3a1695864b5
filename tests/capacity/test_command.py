"""`underload budget` as it is typed: files, flags, mistakes and exit status."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from underload.capacity.file import assess_toml
from underload.errors import UnderloadError

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLE = DOCS / "budget.toml"


def budget(*arguments):
    command = [sys.executable, "-m", "underload", "budget", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def test_the_manual_shows_the_example_and_its_real_report():
    done = budget(EXAMPLE)
    manual = (DOCS / "budget.md").read_text("utf-8")
    assert done.returncode == 0
    assert done.stdout in manual
    assert EXAMPLE.read_text("utf-8") in manual


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    file = tmp_path / "budget.toml"
    file.write_text(EXAMPLE.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    server = json.loads(budget(file, "--json").stdout)["server"]
    assert server == {"steady": 69, "peak": 81, "available": 92}


def test_choices_ignore_case_and_a_name_may_be_any_text():
    text = EXAMPLE.read_text("utf-8").replace('"sqlalchemy"', '"SQLAlchemy"')
    name = "café\u00a0\U0001f469\u200d\U0001f4bb"
    result = assess_toml(text.replace('"pgbouncer"', '"PgBouncer"').replace("jobs", name))
    assert (result.peak.pooler_clients, result.budget.services[1].name) == (400, name)


def test_flags_show_the_sum_the_error_and_the_size_that_fits():
    done = budget("--workers", 4, "--pool-size", 20)
    assert done.returncode == 1
    assert re.search(r"\(20 \+ 10\* overflow\) +120 +120", done.stdout)
    assert "remaining connection slots are reserved" in done.stdout
    assert "24 a worker" in done.stdout


def test_a_pgbouncer_flag_puts_the_service_behind_it():
    done = budget("--replicas", 4, "--surge", "25%", "--pgbouncer-replicas", 2, "--json")
    assert done.returncode == 0
    assert json.loads(done.stdout)["pooler"] == {"steady": 60, "peak": 75, "available": 200}


def test_a_pool_that_fits_but_is_too_small_fails_the_gate():
    done = budget("--rate", 400, "--hold-ms", 50)
    assert done.returncode == 1
    assert "at least 21 a worker" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Give a budget file, or flags"),
        ((EXAMPLE, "--workers", 2), "not both"),
        ((DOCS / "absent.toml",), "Cannot read"),
        ((DOCS,), "Cannot read"),
        (("--workers", "four"), "--workers must be a whole number"),
        (("--pgbouncer-replicas", 0), "--pgbouncer-replicas must be"),
        (("--rate", 5), "--hold-ms is missing"),
    ],
)
def test_bad_arguments_exit_with_2(arguments, message):
    done = budget(*arguments, "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_file_in_another_encoding_is_refused_by_name(tmp_path):
    file = tmp_path / "budget.toml"
    file.write_text(EXAMPLE.read_text("utf-8"), "utf-16")
    assert f"{file} is not UTF-8" in budget(file).stderr


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("headroom", "hedroom", "[postgres]: There is no key named 'hedroom'. Did you mean 'headr"),
        ("[postgres]", "[postgresql]", "top level: There is no key named 'postgresql'"),
        ("workers = 8", "workers = -8", "[[service]] 2 (jobs): workers must be a whole number"),
        ("workers = 8", "workers = true", "workers must be a whole number, 1 or more, not true"),
        ("workers = 8", "workers = 8.5", "not 8.5"),
        ("workers = 8", "workers = 8_000_000", "at most 1,000,000"),
        ("workers = 8", "pool_size = 8", "(jobs): pool_size belongs in one of a service's pools"),
        ("workers = 8", "workers 8", "line 30"),
        ("pool_size = 10", 'pool_size = "10"', "(api), pool 1: pool_size must be a whole number"),
        ("pool_size = 10", "max_size = 10", 'max_size is not a setting of driver "sqlalchemy"'),
        ('driver = "unpooled"', 'drivr = "unpooled"', "pool 2: There is no key named 'drivr'"),
        ('driver = "unpooled",', "", "pool 2: driver is missing"),
        ('"unpooled"', '["asyncpg"]', "pool 2: driver must be"),
        ('"unpooled"', '"asyncpg", min_size = 30', "min_size is 30 and max_size is 10"),
        ('"25%"', "0.25", "surge must be a count such as 2, or a whole percentage"),
        ('"25%"', '"-25%"', "surge must be"),
        ("rate = 800", "rate = nan", "rate must be a number above 0"),
        ("max_replicas = 4", "max_replicas = 1", "at least replicas, which is 2"),
        ("headroom = 5", "headroom = 98", "less than reserved 3 + headroom 98"),
        ("reserve_pool_size = 5", "pairs = 1\ndatabases = 2", "at least databases"),
        ('"jobs"', '"api"', "[[service]] 2: name 'api' is taken"),
        ('"jobs"', r'"\u001b[2J"', r"name must be one line of text"),
        ("format = 1", "format = 2\nnovelty = 1", "format is 2, but this underload reads 1"),
    ],
)
def test_a_mistake_is_named_with_its_place(right, wrong, message):
    with pytest.raises(UnderloadError, match=re.escape(message)):
        assess_toml(EXAMPLE.read_text("utf-8").replace(right, wrong))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "service is missing"),
        ("[service]", "each headed [[service]], not a single table"),
        ("[[service]]", "[[service]] 1: pools is missing"),
        ("[[service]]\npools = []", "not an empty list"),
        ("[[service]]\nvia = 'pgbouncer'", "there is no [pgbouncer] table"),
        ("postgres = 100", "postgres must be a table"),
    ],
)
def test_a_missing_part_is_named(text, message):
    with pytest.raises(UnderloadError, match=re.escape(message)):
        assess_toml(text)


def test_the_arithmetic_imports_only_a_little_of_the_standard_library():
    script = (
        "import sys; before = set(sys.modules); import underload.capacity.text;"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert loaded - sys.stdlib_module_names == {"underload"}
    assert not loaded & {"tomllib", "dataclasses", "asyncio"}
