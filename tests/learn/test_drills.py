"""Drills: each fault is real, none is given away, and a seed never changes its meaning."""

import json
import re
import shutil

import pytest
from bs4 import BeautifulSoup

import underload
from underload.cli import main
from underload.diagnose.causes import CAUSES
from underload.learn import actions, drill, progress, progress_report
from underload.learn.guards import finding
from underload.learn.workspace import Workspace, changes, editable_files

# Learners' folders hold only a seed, so these may never change.
FIRST_DEAL = [
    "connection-leak",
    "held-connection",
    "cpu-bound",
    "too-many-connections",
    "shedding",
    "lock-contention",
    "pool-too-small",
    "slow-query",
    "thread-pool",
    "nested-acquire",
    "blocked-loop",
    "descriptor-limit",
]
LATER_SEEDS = {
    0: "blocked-loop",
    13: "blocked-loop",
    42: "slow-query",
    2027: "cpu-bound",
    123456789: "thread-pool",
}
SEEDS = {cause: seed for seed, cause in enumerate(FIRST_DEAL, 1)}

# What each debrief says that the run shows.
SIGNATURES = {
    "descriptor-limit": lambda run: "Too many open files" in run.logs["app"],
    "shedding": lambda run: run.errors["http_503"],
    "blocked-loop": lambda run: run.peak("loop_lag_ms") > 500,
    "cpu-bound": lambda run: run.route("product").largest_step == "loop",
    "thread-pool": lambda run: run.peak("threads_waiting") > run.peak("threads_in_use") == 6,
    "pool-too-small": lambda run: run.errors["pool_timeout"] and run.peak("pool_in_use") == 2,
    "too-many-connections": lambda run: run.errors["TooManyConnectionsError"],
    "held-connection": lambda run: run.peak("server_idle_in_transaction") >= 7,
    "connection-leak": lambda run: run.errors["pool_timeout"] and run.peak("oldest_checkout_s") > 2,
    "nested-acquire": lambda run: run.errors["pool_timeout"],
    "slow-query": lambda run: run.peak("server_active") >= 8,
    "lock-contention": lambda run: run.peak("server_waiting_on_lock") >= 7,
}

every_fault = pytest.mark.parametrize("cause", FIRST_DEAL)


def files_in(folder):
    found = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_text("utf-8") for file in found}


def solve(folder):
    task = Workspace.open(folder).assignment
    for name, text in editable_files(task, task.solution).items():
        (folder / name).write_text(text, "utf-8")


@pytest.fixture
def replayed(incident, monkeypatch, tmp_path):
    """An untouched drill, whose checks get its one real run again."""

    def start(cause):
        record = incident(cause)
        shutil.rmtree(progress.folder(), ignore_errors=True)
        monkeypatch.setattr(actions, "grade", lambda *_: record)
        return actions.start_drill(SEEDS[cause], tmp_path / "моя смена", print).folder

    return start


@every_fault
def test_an_untouched_drill_fails_in_its_own_way(cause, incident):
    record = incident(cause)
    assert SIGNATURES[cause](record["yours"])
    assert record.verdict == "fails" or (
        record.verdict == "inconclusive" and record["yours"].disturbance
    )


def test_every_drill_has_the_same_solution_and_load():
    """So the one run below shows that each of them passes when it is fixed."""
    first, *others = map(drill.from_seed, SEEDS.values())
    for other in others:
        assert other.solution == first.solution
        assert editable_files(other, other.solution) == editable_files(first, first.solution)
        assert other.entry == first.entry
        assert all(map(other.may_change, other.fault.settings))


def test_the_fixed_shop_passes_and_naming_it_opens_the_debrief(cli, tmp_path, runtime):
    assert cli("drill", tmp_path, "--seed", SEEDS["slow-query"]).returncode == 0
    solve(tmp_path)
    guess = ["--cause", "Slow_Query", "--step", "5"]
    result = cli("check", tmp_path, *guess, "--runtime", runtime, "--json")
    answer = json.loads(result.stdout)
    assert (result.returncode, answer["verdict"]) in [(0, "holds"), (3, "inconclusive")], answer
    assert (answer["debrief"]["cause"], answer["debrief"]["evidence"]) == ("slow-query", [])
    (standing,) = json.loads(cli("progress", "--json").stdout)["drills"]
    assert standing["first_try"]
    is_fixed = "+CREATE INDEX ON reviews (product_id);" in answer["debrief"]["diff"]
    assert is_fixed == standing["fixed"] == (result.returncode == 0)


@every_fault
def test_a_fault_is_one_small_edit_with_no_comment(cause):
    task = drill.from_seed(SEEDS[cause])
    healthy = editable_files(task, task.solution)
    assert all("".join(healthy.values()).count(old) == 1 for old in task.fault.edits)
    compile(task.code(task.start)["app.py"], "app.py", "exec")
    diff = changes(task, healthy).splitlines()
    assert sum(line.startswith("+++") for line in diff) == 1
    edited = [line for line in diff if re.match(r"[+-](?![+-]{2})", line)]
    assert 2 <= len(edited) <= 12
    assert not any("#" in line or '"""' in line for line in edited)


def test_all_else_is_the_same_in_every_drill(tmp_path, monkeypatch):
    seen = set()
    for seed in SEEDS.values():
        (tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(tmp_path / str(seed))
        said = [underload.drill("shop", seed=seed), *(underload.hint("shop") for _ in range(3))]
        files = files_in(tmp_path / str(seed) / "shop")
        assert not [name for name in CAUSES if name in f"{files} {said}"]
        keys = re.sub(r"(?m)^([^#].*=).*", r"\1", files.pop("settings.toml"))
        routes = re.findall(r"@app\..*", files.pop("app.py"))
        del files["migration.sql"]
        everything = repr([said, keys, routes, sorted(files.items())])
        seen.add(re.sub(rf"(drill-|seed ){seed}\b", "", everything))
    assert len(seen) == 1


@every_fault
def test_nothing_names_the_fault_before_the_learner_does(cause, replayed):
    folder = replayed(cause)
    plain, wrong = underload.check(folder), underload.check(folder, cause="pooler-mode", step="1")
    assert (plain.debrief, wrong.debrief, wrong.verdict) == (None, None, "fails")
    assert "it is not pooler-mode, which means" in repr(wrong)
    shown = [repr(wrong), wrong._repr_html_(), json.dumps(wrong.record.summary())]
    shown += [repr(underload.progress()), progress_report.page(progress.read())]
    shown = " ".join(shown).replace(progress_report.STYLE, "")
    for exercise in progress.read().standings:  # some labs are named after their cause
        shown = shown.replace(f"<b>{exercise.name}<", "").replace(f" {exercise.name:<24}", "")
    stored = f"{files_in(folder)} {files_in(progress.folder())}"
    assert cause not in shown + stored
    assert "It is stuck at" not in shown + stored


@every_fault
def test_the_debrief_quotes_the_learners_own_run(cause, replayed, incident):
    folder, run = replayed(cause), incident(cause)["yours"]
    checked = underload.check(folder, cause=cause, step=CAUSES[cause].step)
    assert checked.verdict != "holds"
    assert f"{run.failed} of {run.sent} requests failed" in repr(checked.debrief)
    assert set(drill.faults()[cause].gauges) <= run.gauges.keys()
    assert "Now fix it" in checked._repr_html_()
    assert "@@" not in repr(checked.debrief), "the fix is the learner's to find"


def test_the_first_run_outlasts_the_fix(replayed, incident, monkeypatch, capsys):
    folder, record = replayed("lock-contention"), incident("lock-contention")
    underload.check(folder)
    solve(folder)
    passed = {"files": Workspace.open(folder).read(), "checks": [finding("Well", True, "")]}
    monkeypatch.setattr(actions, "grade", lambda *_: record.model_copy(update=passed))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert main(["check", str(folder)]) == 0
    assert main(["check", str(folder), "--cause", "slow-query"]) == 1
    assert main(["check", str(folder), "--cause", "lock-contention", "--step", "pool"]) == 1
    assert "Debrief" not in capsys.readouterr().out
    assert progress.read().drills[0].state == "started"
    assert main(["check", str(folder), "--cause", "lock-contention"]) == 0
    assert re.search(
        r"Debrief.*Waiting on a lock.*-FIND.*FOR UPDATE", capsys.readouterr().out, re.S
    )
    (standing,) = progress.read().drills
    assert (standing.state, standing.first_try) == ("done", False)
    page = BeautifulSoup(progress_report.page(progress.read()), "html.parser")
    cells = [cell.get_text(" ") for cell in page.select("table")[1].select("td")]
    assert cells[1:3] == [
        "fixed",
        "named at try 3 slow-query, then lock-contention, then lock-contention",
    ]


@pytest.mark.parametrize(
    ("hints", "told"), [(3, "named at the first try"), (4, "named after the solution")]
)
def test_a_lead_sees_how_the_cause_was_found(hints, told, replayed):
    folder = replayed("thread-pool")
    for _ in range(hints):
        underload.hint(folder)
    underload.check(folder, cause="thread-pool")
    assert f"{told}; not fixed" in repr(underload.progress())
    assert progress.read().drills[0].first_try == (hints == 3)


def test_a_stuck_line_is_shown_only_if_the_learner_wrote_it():
    task = drill.from_seed(SEEDS["blocked-loop"])

    def shown(line):
        evidence = f"no answer for 4.0 s. It is stuck at app.py, line 9: {line}"
        return task.without_spoiler(finding("It answers", False, evidence)).evidence

    assert shown("return ask_provider(reference)") == "no answer for 4.0 s."
    assert shown("while True: pass").endswith("line 9: while True: pass")


def test_a_seed_keeps_its_incident(tmp_path, cli):
    assert [drill.cause_of(seed) for seed in range(1, 13)] == FIRST_DEAL
    assert {seed: drill.cause_of(seed) for seed in LATER_SEEDS} == LATER_SEEDS
    assert {drill.cause_of(seed) for seed in range(13, 25)} == set(FIRST_DEAL)
    assert json.loads(cli("drill", tmp_path / "a", "--seed", 42, "--json").stdout)["seed"] == 42
    underload.drill(tmp_path / "b", seed=42)
    assert files_in(tmp_path / "a") == files_in(tmp_path / "b")


def test_with_no_seed_every_fault_comes_before_any_repeats(tmp_path):
    started = [actions.start_drill(None, tmp_path / str(n), print) for n in range(13)]
    assert {each.assignment.cause.name for each in started[:12]} == set(FIRST_DEAL)


def test_running_the_cell_again_keeps_the_learners_edits(tmp_path):
    underload.drill(tmp_path, seed=1)
    (tmp_path / "app.py").write_text("mine")
    assert "started before" in repr(underload.drill(tmp_path))
    with pytest.raises(underload.UnderloadError, match="nothing was changed"):
        underload.drill(tmp_path, seed=2)
    assert (tmp_path / "app.py").read_text() == "mine"


@pytest.mark.parametrize(
    ("guess", "advice"),
    [
        ({"cause": "conection-leak"}, "Did you mean 'connection-leak'"),
        ({"cause": "gremlins"}, "drill --causes"),
        ({"cause": "overload", "step": "poool"}, "Did you mean 'pool'"),
        ({"step": "pool"}, "goes with a cause"),
    ],
)
def test_a_slip_costs_no_try(guess, advice, tmp_path):
    underload.drill(tmp_path, seed=2)
    with pytest.raises(underload.UnderloadError, match=advice):
        underload.check(tmp_path, **guess)
    assert not progress.read().drills[0].checks


def test_the_command_refuses_what_makes_no_sense(cli, workspace, tmp_path):
    for arguments, advice in [
        (["check", workspace.folder, "--cause", "blocked-loop"], "Only a drill"),
        (["drill", tmp_path / "new", "--seed", "-1"], "A seed is a whole number"),
        (["drill"], "DIR"),
    ]:
        result = cli(*arguments)
        assert (result.returncode, advice in result.stderr) == (2, True)
    assert not (tmp_path / "new").exists()


def test_the_list_of_causes_does_not_say_which_are_drills(cli):
    listed = json.loads(cli("drill", "--causes", "--json").stdout)
    assert [each["cause"] for each in listed] == list(CAUSES)
    assert "drill" not in cli("list").stdout
