"""The `underload` command. Each subcommand imports what it needs only once it is chosen."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence

from underload.cli import budget, labs, learn, service
from underload.errors import UnderloadError

BAD_INPUT = 2


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="underload",
        description="Break a real FastAPI service, fix it, and measure both.",
        epilog="Exit status: 0 holds, 1 does not hold, 2 bad input or set-up, 3 inconclusive.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for group in (labs, learn, budget, service):
        group.add_commands(commands)
    arguments = parser.parse_args(argv)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        status: int = arguments.command(arguments)
        sys.stdout.flush()
    except UnderloadError as error:
        print(f"underload: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("underload: interrupted.", file=sys.stderr)
        return 128 + signal.SIGINT
    except BrokenPipeError:  # piped into `head`; Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    return status
