"""`underload load`, `compare` and `diagnose`: the instruments, on a service of your own."""

import argparse
import gc
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from underload.cli.labs import require_writable
from underload.errors import UnderloadError

if TYPE_CHECKING:
    from underload.record.service import Measured, ServiceRecord
    from underload.service.measure import Sources

WATCH_S = 5


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    loading = commands.add_parser(
        "load", help="put a service of your own under load", allow_abbrev=False
    )
    loading.set_defaults(command=load)
    add = loading.add_argument
    add("urls", nargs="+", metavar="URL", help="each gets the whole load; {n} counts its requests")
    pace = loading.add_mutually_exclusive_group(required=True)
    pace.add_argument("--clients", type=int, metavar="N", help="each waits for its last answer")
    pace.add_argument("--rate", type=float, metavar="R", help="requests a second, come what may")
    add("--duration", type=float, required=True, metavar="S", help="send for this many seconds")
    add("--timeout", type=float, default=5, metavar="S", help="a client's patience (default 5)")
    add("-X", "--method", help="default: GET, or POST with a body")
    add("-H", "--header", action="append", default=[], metavar="'NAME: VALUE'")
    add("--body", metavar="TEXT", help="or @FILE; sent as JSON unless a header says otherwise")
    add("--abort-after", type=float, default=0, metavar="S", help="hang up on purpose")
    add("--no-keepalive", action="store_true", help="open a connection for each request")
    add("--allow-remote", action="store_true", help="allow a host other than loopback")

    comparing = commands.add_parser("compare", help="compare two loads, as Markdown")
    comparing.set_defaults(command=compare)
    comparing.add_argument("before", type=Path, metavar="BEFORE")
    comparing.add_argument("after", type=Path, metavar="AFTER")

    diagnosing = commands.add_parser(
        "diagnose", help="name the step and the likely cause, from a record or a running service"
    )
    diagnosing.set_defaults(command=diagnose)
    add = diagnosing.add_argument
    add("file", nargs="?", type=Path, metavar="FILE", help="a record from load, diagnose or run")
    add("--variant", metavar="NAME", help="of a lab's record (default: the one before the fix)")
    add("--duration", type=float, metavar="S", help=f"watch for this long (default {WATCH_S})")

    for parser in (loading, diagnosing):
        add = parser.add_argument_group("what to watch").add_argument
        add("--probe", type=Path, metavar="DIR", help="the folder of the probe's journal")
        add("--postgres", metavar="URL", help="the application's database, not through a pooler")
        add("--pgbouncer", metavar="URL", help="PgBouncer's console: the database `pgbouncer`")
        add("--log", action="append", default=[], type=Path, metavar="FILE", help="an error log")
        parser.add_argument("--record", type=Path, metavar="FILE", help="save what was measured")
    for parser in (loading, comparing, diagnosing):
        parser.add_argument("--json", action="store_true", help="print one JSON document")


def load(arguments: argparse.Namespace) -> int:
    from underload.report import service
    from underload.service import measure
    from underload.service.target import Target

    body = _body(arguments.body)
    target = Target(
        arguments.urls,
        arguments.duration,
        arguments.timeout,
        clients=arguments.clients or 0,
        rate=arguments.rate or 0,
        method=arguments.method or ("GET" if body is None else "POST"),
        headers=arguments.header,
        body=body,
        abort_after=arguments.abort_after,
        keepalive=not arguments.no_keepalive,
        allow_remote=arguments.allow_remote,
    )
    if arguments.record:
        require_writable(arguments.record)
    gc.freeze()  # a full collection would stall the generator for tens of milliseconds
    record = measure.load(target, _sources(arguments))
    try:
        if arguments.record:
            record.save(arguments.record)
    finally:  # a full disk must not also cost the report
        _print(json.dumps(record.summary(), indent=2) if arguments.json else service.text(record))
    return 0


def compare(arguments: argparse.Namespace) -> int:
    from underload.diagnose import verdict
    from underload.record.service import ServiceRecord
    from underload.report import comparison

    before, after = map(ServiceRecord.read, (arguments.before, arguments.after))
    old, new = map(verdict.diagnose, (before, after))
    if arguments.json:
        document = {
            "before": before.summary() | {"diagnosis": old.summary()},
            "after": after.summary() | {"diagnosis": new.summary()},
            "cautions": list(comparison.cautions(before, after)),
        }
        print(json.dumps(document, indent=2))
    else:
        _print(comparison.markdown(before, after, [d.cause or d.verdict for d in (old, new)]))
    return 0


def diagnose(arguments: argparse.Namespace) -> int:
    from underload.diagnose import verdict
    from underload.diagnose.text import text
    from underload.report import service

    live = arguments.probe or arguments.postgres or arguments.pgbouncer or arguments.log
    if arguments.file and (live or arguments.record or arguments.duration is not None):
        raise UnderloadError("Give a record, or the flags that watch a running service, not both.")
    if arguments.file:
        diagnosis = verdict.diagnose(_saved(arguments.file, arguments.variant))
        document, figures = diagnosis.summary(), ""
    elif live and not arguments.variant:
        record = _watched(arguments)
        diagnosis = verdict.diagnose(record)
        document = diagnosis.summary() | {"measured": record.summary()}
        figures = f"{service.text(record)}\n\n"
    else:
        raise UnderloadError("Give a record, or --probe, --postgres, --pgbouncer or --log.")
    _print(json.dumps(document, indent=2) if arguments.json else figures + text(diagnosis))
    return 0


def _saved(file: Path, name: str | None) -> "Measured":
    from underload.diagnose.facts import of_a_lab
    from underload.record import Record
    from underload.record.service import ServiceRecord, is_service_record

    if is_service_record(file):
        if name:
            raise UnderloadError(f"{file} is not a lab's record, so it has no variants.")
        return ServiceRecord.read(file)
    record = Record.read(file)
    if not record.variants:
        raise UnderloadError(f"{file} holds no measurement.")
    before = next((each for each in record.variants if each.role == "before"), record.variants[0])
    variant = record[name] if name else before
    if variant.not_run:
        raise UnderloadError(f"That variant was not run: {variant.not_run}")
    return of_a_lab(variant)


def _watched(arguments: argparse.Namespace) -> "ServiceRecord":
    from underload.service import measure

    if arguments.record:
        require_writable(arguments.record)
    seconds = WATCH_S if arguments.duration is None else arguments.duration
    record = measure.watch(_sources(arguments), seconds)
    if arguments.record:
        record.save(arguments.record)
    return record


def _sources(arguments: argparse.Namespace) -> "Sources":
    from underload.service.measure import Sources

    # An unset shell variable gives an empty URL, which libpq would take for its defaults.
    if "" in (arguments.postgres, arguments.pgbouncer):
        raise UnderloadError("The URL given to --postgres or --pgbouncer is empty.")
    return Sources(arguments.probe, arguments.postgres, arguments.pgbouncer, tuple(arguments.log))


def _body(text: str | None) -> bytes | None:
    if text is None or not text.startswith("@"):
        return None if text is None else os.fsencode(text)
    try:
        return Path(text[1:]).read_bytes()
    except OSError as error:
        raise UnderloadError(f"Cannot read the body's file: {error.strerror}.") from None


def _print(text: str) -> None:
    encoding = sys.stdout.encoding
    print(text.encode(encoding, "replace").decode(encoding))
