import pytest

import underload
from underload.cli import main
from underload.errors import UnderloadError
from underload.lab import Variant, catalog, sweep
from underload.lab.overrides import resolve
from underload.lab.plan import plan

ENTRY = catalog.find("too-many-connections")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("workers", "2", {"uvicorn.workers": 2}),
        ("--workers", " 2 ", {"uvicorn.workers": 2}),
        ("pool-size", "5", {"app.pool_size": 5}),
        ("POOL_SIZE", "5", {"app.pool_size": 5}),
        ("duration", "0.5", {"load.duration": 0.5}),
        ("keepalive", "on", {"load.keepalive": True}),
        ("postgres.work_mem", "8MB", {"postgres.work_mem": "8MB"}),
    ],
)
def test_a_setting_is_understood_as_people_type_it(name, text, expected):
    assert resolve(ENTRY, {name: text}) == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("wrokers", "2", "Did you mean 'workers'"),
        ("app.poolsize", "2", "Did you mean 'app.pool_size'"),
        ("load.cleints", "2", "Did you mean 'load.clients'"),
        ("workers", "two", "whole number"),
        ("workers", "2.5", "whole number"),
        ("workers", "0", "from 1 to 64"),
        ("clients", "1000000", "from 0 to 5,000"),
        ("clients", "0", "no traffic"),
        ("pool_size", "-1", "negative"),
        ("duration", "nan", "a number"),
        ("pool_size", "", "needs a value"),
        ("postgres.work_mem", "1\n2", "one line"),
        ("nginx.proxy_read_timeout", "1s", "runs no nginx"),
        ("replicas", "2", "need nginx"),
        ("code", "../../x.py", "no file"),
        ("server", "gunicron", "Did you mean 'gunicorn'"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(name, text, message):
    with pytest.raises(UnderloadError, match=message):
        resolve(ENTRY, {name: text})


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("load.clients", 5001, "clients must be from 0 to 5,000"),
        ("load.rate", 20_001, "rate must be from 0 to 20,000"),
        ("load.duration", 301, "duration must be from 0.01 to 300"),
        ("load.warmup", 10**400, "load.warmup is too large"),
    ],
    ids=["clients", "rate", "duration", "warmup"],
)
def test_a_load_past_its_limits_starts_nothing(monkeypatch, capsys, name, value, message):
    monkeypatch.setattr("subprocess.Popen", lambda *_, **__: pytest.fail("a process was started"))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    for start in (underload.run, underload.up):
        with pytest.raises(UnderloadError, match=message):
            start(ENTRY.name, **{name: value})
    assert main(["run", ENTRY.name, "--set", f"{name}={value}"]) == 2
    assert message in capsys.readouterr().err


def test_an_override_moves_the_start_and_each_variant_keeps_its_own_change():
    sizes = {p.variant.name: p.settings["app.pool_size"] for p in plan(ENTRY, {"app.pool_size": 7})}
    assert sizes == {"broken": 7, "calm": 7, "bigger-pool": 40, "fixed": 7}


def test_one_point_of_a_sweep_keeps_the_role():
    points = sweep(Variant("broken", "", role="before"), "load.clients", [5, 50], role_at=50)
    assert [(p.name, p.role, p.based_on, p.changes) for p in points] == [
        ("broken-5", "other", None, {"load.clients": 5}),
        ("broken-50", "before", "broken-5", {"load.clients": 50}),
    ]


@pytest.mark.parametrize("name", catalog.names())
def test_every_lab_has_one_before_and_a_fix(name):
    roles = [each.variant.role for each in plan(catalog.find(name), {})]
    assert roles.count("before") == 1
    assert "after" in roles
