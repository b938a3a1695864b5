"""One second of a running stack, over the five steps."""

import shlex
import sys
from collections.abc import Mapping
from typing import Any

from rich.text import Text

from underload.record import Measurement
from underload.report import palette, words
from underload.report.gauges import gauge
from underload.steps import STEP_TITLES, STEPS

BAR = 12
MOST_CAUSES = 3

_SHORT_NAMES = {
    "in_flight": "in flight",
    "loop_lag_ms": "lag",
    "threads_in_use": "threads",
    "threads_waiting": "waiting",
    "pool_in_use": "in use",
    "pool_waiting": "waiting",
    "oldest_checkout_s": "oldest",
    "server_connections": "open",
    "server_active": "active",
    "server_idle_in_transaction": "idle in transaction",
    "server_waiting_on_lock": "locked out",
    "pgbouncer_waiting": "queued in PgBouncer",
}
_ONLY_IF_ANY = ("server_idle_in_transaction", "server_waiting_on_lock", "pgbouncer_waiting")


def ways_in(found: Mapping[str, Any]) -> str:
    """Commands to paste into another terminal."""
    commands = {"The service": f"curl {found['url']}/openapi.json"}
    titles = {"postgres": "PostgreSQL", "superuser": "As superuser", "console": "PgBouncer"}
    commands |= {title: f"psql {found[key]}" for key, title in titles.items() if key in found}
    python = shlex.quote(sys.executable)
    commands["aiomonitor"] = f"{python} -m aiomonitor.cli -H 127.0.0.1 -p {found['aiomonitor']}"
    return "\n".join(f"{title:14}{command}" for title, command in commands.items())


def line(frame: Measurement, second: int) -> str:
    """For a pipe or a log."""
    steps = [f"{step} {words.duration(ms)}" for step, ms in (frame.steps_ms or {}).items()]
    errors = "".join(f", {amount:,} {cause}" for cause, amount in frame.errors.most_common())
    return words.clean(f"{second:3} s  {frame.ok:,} ok{errors} | {', '.join(steps)}")


def picture(frame: Measurement, second: int, seconds: float) -> Text:
    text = Text(no_wrap=True, overflow="ellipsis")
    text.append(f"\n{f'{second} s of {seconds:g}':16}{'ok':>8}{'failed':>8}", "dim")
    text.append(f"{'p50':>10}{'p99':>10}\n", "dim")
    for name in frame.routes:
        route = frame.route(name)
        text.append(f"  {name:14}{route.ok:8,}")
        text.append(f"{route.failed:8,}", palette.BAD if route.failed else "")
        text.append(f"{words.duration(route.p50_ms):>10}{words.duration(route.p99_ms):>10}\n")
    text.append(f"\n{'Step':16}{'mean':>8}{'':{BAR + 2}}peaks\n", "dim")
    steps = frame.steps_ms or {}
    for step in STEPS:
        colour, ms = palette.STEP_COLOURS[step], steps.get(step)
        text.append(f"  {palette.STEP_MARKS[step]} {STEP_TITLES[step]:12}", colour)
        text.append(f"{words.MISSING if ms is None else words.duration(ms):>8} ")
        text.append(("█" * round(BAR * ms / sum(steps.values())) if ms else "").ljust(BAR), colour)
        readings = (
            f"{short} {gauge(name).reading(frame.peak(name))}"
            for name, short in _SHORT_NAMES.items()
            if gauge(name).step == step
            and name in frame.gauges
            and (frame.peak(name) or name not in _ONLY_IF_ANY)
        )
        text.append(f" {', '.join(readings)}\n")
    for cause, amount in frame.errors.most_common(MOST_CAUSES):
        text.append(words.clean(f"\n{amount:,} {cause}"), palette.BAD)
        text.append("  " + words.clean(frame.error_text[cause]).partition("\n")[0], "dim")
    return text
