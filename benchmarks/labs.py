"""Each lab's time from start to verdict. A current record in _build/records stands for a run."""

import argparse
from statistics import median

from benchmarks.tools import say, table
from underload.errors import UnderloadError
from underload.lab import catalog
from underload.lab.run import run_or_reuse
from underload.record import Record
from underload.stack import image
from underload.stack.runtime import choose


def measure(options: argparse.Namespace) -> str:
    entries = [catalog.find(options.lab)] if options.lab else catalog.everything()
    runtimes = [options.runtime] if options.runtime else ["local", *_docker_if_usable()]
    if "docker" in runtimes and choose("docker", say) and not image.exists():
        image.build(say)  # or the first lab's time would include it
    rows, seconds = [], []
    for entry in entries:
        say(entry.name)
        records = [run_or_reuse(entry.name, runtime, say, lambda _: None) for runtime in runtimes]
        rows.append([entry.name, *map(_cell, records)])
        seconds.append([record.seconds for record in records])
    for title, summary in (("**Median**", median), ("**Total**", sum)):
        rows.append([title, *(f"{summary(each):.1f}" for each in zip(*seconds, strict=True))])
    return table(["Lab", *(f"{runtime}, s" for runtime in runtimes)], rows)


def _docker_if_usable() -> list[str]:
    try:
        return [choose("docker", say)]
    except UnderloadError as error:
        say(str(error))
        return []


def _cell(record: Record) -> str:
    return f"{record.seconds:.1f}" + ("" if record.verdict == "holds" else f" ({record.verdict})")
