"""Every lab, in both runtimes. Each runs once; the other tests judge that record again."""

import io
import json

import pytest
from rich.console import Console

from underload.lab import catalog
from underload.lab.judge import judge
from underload.paths import LABS
from underload.report import terminal
from underload.report.notebook import Run

pytestmark = pytest.mark.parametrize("name", catalog.names())


@pytest.fixture
def record(name, record_of):
    return record_of(name)


def test_the_lab_holds(record, capsys):
    unmet = [f"{c.claim}: {c.evidence}" for c in record.checks if c.outcome != "holds"]
    assert record.verdict != "fails", "\n".join(unmet)
    if record.verdict == "inconclusive":
        with capsys.disabled():
            print(f"\n{record.lab} ({record.runtime}) is inconclusive:", *unmet, sep="\n  ")
    if record.runtime == "docker":
        assert not [variant.name for variant in record.variants if variant.not_run]


def test_it_fails_when_broken_and_fixed_are_swapped(record):
    (before,) = [v.name for v in record.variants if v.role == "before"]
    fixes = [v.name for v in record.variants if v.role == "after" and not v.not_run]
    assert fixes
    quiet = {"foreign_cpu": 0, "generator_lag_ms": 0}  # so that a busy machine is no excuse
    for after in fixes:
        names = {before: after, after: before}
        variants = [
            v.model_copy(update={"name": names.get(v.name, v.name), **quiet})
            for v in record.variants
        ]
        swapped = judge(
            catalog.find(record.lab).lab, record.model_copy(update={"variants": variants})
        )
        # A missing note would fail too, and prove nothing about the measurements.
        failed = [c for c in swapped.checks if c.outcome == "fails"]
        assert [c for c in failed if not c.evidence.startswith("could not be measured")], after
        assert swapped.verdict == "fails"


def test_every_request_is_accounted_for(record):
    for variant in json.loads(json.dumps(record.summary(), allow_nan=False))["variants"]:
        assert variant["sent"] == variant["ok"] + sum(variant["errors"].values())
    for request in (request for variant in record.variants for request in variant.requests):
        if request.steps_ms:
            assert min(request.steps_ms) >= 0
            assert sum(request.steps_ms) == pytest.approx(request.ms, abs=0.05)


def test_the_report_fits_a_terminal_and_names_no_local_path(record):
    printed = io.StringIO()
    terminal.show(record, Console(file=printed, width=80))
    assert max(map(len, printed.getvalue().splitlines())) <= 80
    assert "\x1b" not in printed.getvalue()
    assert record.verdict in Run(record)._repr_html_().lower()
    assert f"{LABS}/" not in record.model_dump_json()


def test_the_lab_has_a_chapter_in_the_contents(name):
    book, page = LABS.parent / "book", f"{catalog.find(name).part}/{name}"
    assert f'underload.run("{name}")' in (book / f"{page}.md").read_text()
    assert f"file: {page}\n" in (book / "_toc.yml").read_text()
