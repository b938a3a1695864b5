"""Run every lab many times, on a quiet machine and beside two CPU hogs, and count the verdicts.

Quiet, every run must hold. Loaded, none may fail and at least 90% must hold. Each result is saved
as it comes, so the same command goes on where a stopped soak left off.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

from benchmarks.tools import say, table
from underload.errors import UnderloadError
from underload.lab import catalog
from underload.lab.run import run_lab
from underload.stack.runtime import RUNTIMES, choose

HOGS = {"quiet": 0, "loaded": 2}
LEAST_HOLDING_PERCENT = 90
MOST_RUNS = 1000
HOG_LIMIT_S = 600

# It also stops when its parent has gone, so not even SIGKILL leaves one behind.
HOG = """\
import os, sys, time
parent, end = int(sys.argv[1]), time.monotonic() + float(sys.argv[2])
while os.getppid() == parent and time.monotonic() < end:
    sum(range(100_000))
"""


@dataclass(frozen=True)
class Result:
    lab: str
    runtime: str
    fingerprint: str
    condition: str
    number: int
    outcome: str  # a verdict, or "error" for a run that gave none
    seconds: float
    evidence: list[str]
    record: str | None  # the file, kept for a miss


@contextmanager
def hogs(count: int) -> Iterator[None]:
    argv = [sys.executable, "-c", HOG, str(os.getpid()), str(HOG_LIMIT_S)]
    with ExitStack() as running:
        started = []
        for _ in range(count):
            started.append(running.enter_context(subprocess.Popen(argv, process_group=0)))
            running.callback(started[-1].kill)
        yield
        if any(hog.poll() is not None for hog in started):
            raise UnderloadError("A hog ended before the lab did, so the run was not loaded.")


def run_once(lab: str, runtime: str, condition: str, number: int, folder: Path) -> Result:
    fingerprint, began, file = catalog.fingerprint(lab), time.monotonic(), None
    try:
        with hogs(HOGS[condition]):
            record = run_lab(lab, runtime, {}, say, lambda _: None)
    except UnderloadError as error:
        outcome, evidence = "error", [" ".join(str(error).split())]
    else:
        outcome = record.verdict
        unmet = (each for each in record.checks if each.outcome in ("fails", "inconclusive"))
        evidence = [f"{each.claim}: {each.evidence}" for each in unmet]
        if outcome != "holds":
            file = folder / f"{lab}.{runtime}.{fingerprint}.{condition}-{number}.json"
            record.save(file)
    seconds = round(time.monotonic() - began, 1)
    return Result(
        lab, runtime, fingerprint, condition, number, outcome, seconds, evidence, file and str(file)
    )


def read_results(file: Path) -> list[Result]:
    results = []
    for line in file.read_text("utf-8").splitlines() if file.exists() else []:
        with suppress(ValueError, TypeError):  # blank, or torn by a kill: that run is made again
            results.append(Result(**json.loads(line)))
    return results


def soak(labs: list[str], runtime: str, counts: dict[str, int], folder: Path) -> Iterator[Result]:
    """The saved results that still apply, then the rest: in rounds, so that no lab is left out."""
    file = folder / "results.jsonl"
    fingerprints = {lab: catalog.fingerprint(lab) for lab in labs}
    saved = {
        (each.lab, each.condition, each.number): each
        for each in read_results(file)
        if each.runtime == runtime and each.fingerprint == fingerprints.get(each.lab)
    }
    wanted = [
        (lab, condition, number)
        for number in range(1, max(counts.values()) + 1)
        for condition in HOGS
        if number <= counts[condition]
        for lab in labs
    ]
    yield from (saved[run] for run in wanted if run in saved)
    missing = [run for run in wanted if run not in saved]
    for position, (lab, condition, number) in enumerate(missing, 1):
        result = run_once(lab, runtime, condition, number, folder)
        with file.open("a", encoding="utf-8") as results:
            results.write("\n" + json.dumps(asdict(result)))  # never onto the end of a torn line
        say(f"{position}/{len(missing)} {lab}, {condition} {number}: {result.outcome}")
        yield result


def shortfalls(results: list[Result], expected: int) -> list[str]:
    quiet, loaded = (Counter(r.outcome for r in results if r.condition == each) for each in HOGS)
    found = []
    if len(results) < expected:
        found.append(f"it was stopped after {len(results)} of {expected} runs")
    if missed := quiet.total() - quiet["holds"]:
        found.append(f"{missed} of {quiet.total()} quiet runs did not hold")
    if wrong := loaded["fails"] + loaded["error"]:
        found.append(f"{wrong} of {loaded.total()} loaded runs failed or gave no verdict")
    if 100 * loaded["holds"] < LEAST_HOLDING_PERCENT * loaded.total():
        share = f"{loaded['holds']} of {loaded.total()}"
        found.append(f"{share} loaded runs held, which is under {LEAST_HOLDING_PERCENT}%")
    return found


def report(results: list[Result], labs: list[str]) -> Iterator[str]:
    rows = [_row(lab, [each for each in results if each.lab == lab]) for lab in labs]
    headings = ["Lab", "Quiet: held", "Median s", "Loaded: held", "Median s"]
    yield table(headings, [*rows, _row("**All**", results)])
    for miss in (each for each in results if each.outcome != "holds"):
        yield f"\n**{miss.lab}**, {miss.condition} run {miss.number}: {miss.outcome}\n"
        yield from (f"- {line}" for line in miss.evidence)
        if miss.record:
            yield f"- Record: `{miss.record}`"


def _row(title: str, results: list[Result]) -> list[str]:
    cells = [title]
    for condition in HOGS:
        runs = [each for each in results if each.condition == condition]
        held = f"{sum(each.outcome == 'holds' for each in runs)} of {len(runs)}"
        cells += [held, f"{median(each.seconds for each in runs):.1f}"] if runs else ["–", "–"]
    return cells


def count(text: str) -> int:
    if not 0 <= int(text) <= MOST_RUNS:
        raise argparse.ArgumentTypeError(f"must be from 0 to {MOST_RUNS}, not {text}")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("labs", nargs="*", metavar="LAB", help="default: every lab")
    parser.add_argument("--quiet", type=count, default=10, help="quiet runs a lab (default: 10)")
    parser.add_argument("--loaded", type=count, default=5, help="loaded runs a lab (default: 5)")
    parser.add_argument("--runtime", choices=RUNTIMES, help="default: docker if it can be used")
    parser.add_argument(
        "--folder",
        type=Path,
        default=Path("_build/soak"),
        help="for the results and the records of misses; remove it to start again "
        "(default: %(default)s)",
    )
    arguments = parser.parse_args()
    counts = {"quiet": arguments.quiet, "loaded": arguments.loaded}
    if not any(counts.values()):
        parser.error("--quiet and --loaded are both 0, so there is nothing to run")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    results: list[Result] = []
    try:
        named = [catalog.find(name) for name in dict.fromkeys(arguments.labs)]
        labs = [entry.name for entry in named or catalog.everything()]
        runtime = choose(arguments.runtime, say)
        arguments.folder.mkdir(parents=True, exist_ok=True)
        with suppress(KeyboardInterrupt):
            for result in soak(labs, runtime, counts, arguments.folder):
                results.append(result)
    except (UnderloadError, OSError) as error:
        say(f"soak: {error}")
        return 2
    print(*report(results, labs), sep="\n")
    unmet = shortfalls(results, len(labs) * sum(counts.values()))
    print(f"\nThe {runtime} soak", f"does not pass: {'; '.join(unmet)}." if unmet else "passes.")
    return 1 if unmet else 0


if __name__ == "__main__":
    sys.exit(main())
