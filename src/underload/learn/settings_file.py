"""A workspace's settings.toml."""

import json
import tomllib
from collections.abc import Iterator
from typing import Any

from underload.errors import UnderloadError
from underload.lab.overrides import parse
from underload.lab.plan import DEFAULTS, validate
from underload.learn.assignment import APP, MIGRATION, Assignment
from underload.stack.settings import SWITCHES, Settings, Value, section

NAME = "settings.toml"
FILE_SETTINGS = ("code", "sql")  # these name the lab's own files, which a learner does not see


def write(assignment: Assignment, settings: Settings) -> str:
    shown = {key: settings[key] for key in sorted(settings) if key not in FILE_SETTINGS}
    yours = [key for key in shown if assignment.may_change(key)]
    code = assignment.code(settings)[APP]
    # A variable that only the solution reads would give it away.
    unread = [f"app.{name}" for name in section(settings, "app") if name.upper() not in code]
    unset = [p for p in assignment.exercise.may_change if p not in (*assignment.start, "sql")]
    # TOML cannot have both `nginx = true` and a bare `nginx.NAME`.
    quote = any(assignment.may_change(switch) for switch in SWITCHES if switch != "sql")

    def line(key: str) -> str:
        return f"{json.dumps(key) if quote else key} = {json.dumps(shown[key], ensure_ascii=False)}"

    lines = ["# Yours to change." if yours or unset else "# This exercise is solved in the code."]
    lines += map(line, yours)
    lines += [f"# You may also set: {', '.join(unset)}"] if unset else []
    lines += ["", "# Held fixed, like every setting that is not named above."]
    lines += [f"# {line(key)}" for key in shown if key not in (*yours, *unread)]
    lines += ["", "# app.NAME reaches the code as the environment variable NAME, in capitals."]
    return "\n".join(lines) + "\n"


def read(assignment: Assignment, text: str) -> tuple[Settings, list[str]]:
    """The settings to run with, and the fixed ones that the file tries to change."""
    start = assignment.start
    try:
        typed = parse(dict(_flat(tomllib.loads(text))), {**assignment.solution, **start})
        yours = {k: v for k, v in typed.items() if assignment.may_change(k) and k != "sql"}
        fixed = {k: v for k, v in start.items() if not assignment.may_change(k)}
        settings = {**{k: v for k, v in DEFAULTS.items() if k in start}, **fixed, **yours}
        validate(assignment.entry.lab, settings)
    except (tomllib.TOMLDecodeError, UnderloadError) as error:
        raise UnderloadError(f"{NAME}: {error}") from None
    settings["code"] = APP
    if "sql" in start or assignment.may_change("sql"):
        settings["sql"] = MIGRATION
    return settings, [key for key, value in typed.items() if settings.get(key) != value]


def _flat(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Value]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        elif isinstance(value, Value):
            yield prefix + name, value
        else:
            raise UnderloadError(f"{prefix}{name} must be a number, a string, true or false.")
