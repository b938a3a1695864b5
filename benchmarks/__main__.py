"""Print the tables of docs/benchmarks.md. Run nothing else on the machine meanwhile."""

import argparse
import os
import platform
import signal
import sys
from importlib import import_module

from benchmarks.tools import RECORDS
from underload.errors import UnderloadError, unknown

# The book comes before the labs, which then reuse its runs.
PARTS = {
    "clients": "our generator, Locust and wrk, in requests per CPU-second",
    "agreement": "our throughput and p50 against wrk's",
    "lateness": "how late an open loop sends",
    "million": "the memory and time of a million requests",
    "growth": "a lab, and a probed load, at ten times the size",
    "commands": "each command, and notebook cells",
    "probe": "the probe's CPU time a request",
    "phases": "where one local run's time goes",
    "book": "a cold and a warm build, which replace _build's site and records",
    "labs": "every lab in both runtimes",
}


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="parts:\n" + "\n".join(f"  {name:<11}{what}" for name, what in PARTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    parser.add_argument("--lab", help="only this lab, in `phases`, `book` and `labs`")
    parser.add_argument("--runtime", choices=("docker", "local"), help="for `book` and `labs`")
    options = parser.parse_args()
    os.environ.setdefault("UNDERLOAD_RECORDS", str(RECORDS))
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        for name in options.parts:
            if name not in PARTS:
                raise unknown("part", name, PARTS)
        print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
        for name in (name for name in PARTS if name in (options.parts or PARTS)):
            print(f"\n## {name}: {PARTS[name]}\n", flush=True)
            print(import_module(f"benchmarks.{name}").measure(options), flush=True)
    except UnderloadError as error:
        print(f"benchmarks: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
