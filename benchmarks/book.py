"""A build that runs every lab and cell, then one with nothing changed."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.tools import RECORDS, ROOT, run, table
from underload.lab import catalog
from underload.stack import image
from underload.stack.runtime import choose

CACHES = ("html", ".doctrees", ".jupyter_cache", "jupyter_execute")


def measure(options: argparse.Namespace) -> str:
    entry = catalog.find(options.lab) if options.lab else None
    runtime = choose(options.runtime, print)
    if runtime == "docker" and not image.exists():
        image.build(print)  # once for a machine, so no part of a build
    for record in RECORDS.glob(f"{entry.name if entry else '*'}.{runtime}.json"):
        record.unlink()
    with tempfile.TemporaryDirectory() as preview:
        if entry:
            page = Path("book", entry.part, f"{entry.name}.md")
            build = (sys.executable, "scripts/preview.py", page, preview)
        else:
            for cache in CACHES:
                shutil.rmtree(ROOT / "_build" / cache, ignore_errors=True)
            build = ("make", "book")
        cold, warm = (run("env", f"UNDERLOAD_RUNTIME={runtime}", *build) for _ in range(2))
    return table(
        ["Build", "Cold, s", "Warm, s"],
        [[f"{options.lab or 'The book'}, {runtime}", f"{cold.seconds:.0f}", f"{warm.seconds:.0f}"]],
    )
