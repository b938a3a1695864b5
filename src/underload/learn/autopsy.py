"""Say, in one line, why a learner's application did not start or does not answer."""

import linecache
import re
import signal
import time
from collections import Counter
from pathlib import Path

from underload.errors import ServiceError
from underload.stack.stack import Stack

DUMP_WAIT_S = 0.15
LOG_LINES = 3

_EXCEPTION = re.compile(r"^[A-Za-z_][\w.]*(?:Error|Exception|Exit)\b.*", re.M)


def syntax_error(name: str, source: str) -> str | None:
    try:
        compile(source, name, "exec", dont_inherit=True)
    except SyntaxError as error:
        line = f": {error.text.strip()}" if error.text else ""
        return f"{type(error).__name__}: {error.msg}. See {name}, line {error.lineno or 1}{line}"
    except ValueError as error:  # a null byte
        return f"{name}: {error}"
    return None


def where_stuck(stack: Stack) -> str | None:
    """The line of the learner's code that most threads are at, if any is."""
    apps = stack.running.get("app", [])
    lengths = [len(app.log()) for app in apps]
    for app in apps:
        app.keeper.signal_all(signal.SIGURG)  # each worker writes its threads' stacks to the log
    time.sleep(DUMP_WAIT_S)
    dumps = "".join(app.log()[length:] for app, length in zip(apps, lengths, strict=True))
    threads = dumps.split("(most recent call first)")[1:]
    places = Counter(own[0] for each in threads if (own := _own_lines(stack, each)))
    return f"It is stuck at {places.most_common(1)[0][0]}" if places else None


def why_not_started(stack: Stack, error: ServiceError) -> str:
    headline, _, log_end = str(error).partition(" The end of its log:\n")
    if headline.startswith("app-"):
        log = "".join(app.log() for app in stack.running["app"])
        if raised := _EXCEPTION.findall(log):
            own = _own_lines(stack, log)
            return str(raised[-1]).rstrip(".") + (f". See {own[-1]}" if own else "")
        if "not ready" in headline:
            place = where_stuck(stack) or "Its lifespan is waiting for something before it yields"
            return f"it {headline.partition(' ')[2]} {place}"
    return " ".join([headline, *(line.strip() for line in log_end.splitlines()[-LOG_LINES:])])


def _own_lines(stack: Stack, trace: str) -> list[str]:
    folder = stack.site.code[0]
    frames = re.findall(rf'File "({re.escape(str(folder))}/[^"]+)", line (\d+)', trace)
    return [
        f"{Path(file).relative_to(folder)}, line {n}: {linecache.getline(file, int(n)).strip()}"
        for file, n in frames
    ]
