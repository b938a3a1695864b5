"""Progress as text, and as one HTML page that needs no other file."""

import shlex
from datetime import UTC, datetime

from underload.learn.progress import DrillStanding, Progress, Standing
from underload.report import palette, words
from underload.report.html.fragment import escape

PAGE_START = '<!doctype html>\n<html lang="en" class="underload-progress">'
MARKS = {"done": "✓", "started": "…", "to do": " "}

STYLE = f"""
:root {{ color-scheme: light dark; --line: #8884; }}
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 52em; margin: 2em auto; padding: 0 1em; }}
table {{ border-collapse: collapse; width: 100%; }}
th, td {{ text-align: left; vertical-align: baseline; padding: .4em .8em .4em 0; }}
tbody tr {{ border-top: 1px solid var(--line); }}
td:nth-child(2) {{ white-space: nowrap; }}
small {{ opacity: .75; }}
ul {{ list-style: none; padding: 0; overflow-wrap: anywhere; }}
pre {{ overflow-x: auto; padding: .8em; border: 1px solid var(--line); border-radius: 6px; }}
ins, del {{ text-decoration: none; }}
ins {{ background: {palette.GOOD}33; }}
del {{ background: {palette.BAD}33; }}
"""


def text(progress: Progress) -> str:
    lines = [
        f"{MARKS[s.state]} {'*' if s.core else ' '} {s.name:<24}{s.state:<9}{s.effort}".rstrip()
        for s in progress.standings
    ]
    lines += ["", f"{progress.tally} (* core)"]
    if progress.drills:
        lines += ["", *map(_drill_line, progress.drills), ""]
    if (following := progress.next) and following.events:
        cause = " --cause NAME" * (isinstance(following, DrillStanding) and not following.named)
        lines.append(f"Next: underload check {shlex.quote(following.events[-1].folder)}{cause}")
    elif following:
        lines.append(f"Next: underload start {following.name} {following.name}")
    else:
        lines.append(f"Next: underload drill incident-{len(progress.drills) + 1}")
    lines += [f"Left out, as damaged or from a newer release: {f}" for f in progress.unreadable]
    return words.clean("\n".join(lines))


def _drill_line(drill: DrillStanding) -> str:
    facts = filter(None, (drill.diagnosis, drill.repair, drill.effort))
    return f"{MARKS[drill.state]}   {drill.name:<11} {'; '.join(facts)}"


def page(progress: Progress) -> str:
    """It names no folder and no user."""
    rows = "".join(
        f"<tr><td><b>{escape(s.name)}</b>{' <small>core</small>' * s.core}<br>"
        f"<small>{escape(s.title)}</small></td>"
        f"<td>{MARKS[s.state]} {s.state}</td><td>{s.effort}</td></tr>\n"
        for s in progress.standings
    )
    following = f" Next: {escape(progress.next.name)}." if progress.next else ""
    return f"""{PAGE_START}
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>FastAPI Under Load: progress</title>
<style>{STYLE}</style>
<h1>FastAPI Under Load: progress</h1>
<p>{progress.tally}{following}</p>
<table><thead><tr><th>Exercise</th><th>State</th><th>What it took</th></tr></thead>
<tbody>{rows}</tbody></table>
{_drills(progress.drills)}
{"".join(_evidence(each) for each in (*progress.standings, *progress.drills) if each.checks)}
<p><small>Made on {datetime.now(UTC):%Y-%m-%d} from the learner's own records.</small></p>
</html>
"""


def _drills(drills: list[DrillStanding]) -> str:
    """It holds only the learner's own guesses, so it spoils no drill that is still open."""
    if not drills:
        return ""
    rows = "".join(
        f"<tr><td><b>{escape(d.name)}</b></td><td>{d.repair}</td><td>{d.diagnosis}<br>"
        f"<small>{escape(', then '.join(d.guesses))}</small></td><td>{d.effort}</td></tr>\n"
        for d in drills
    )
    return (
        "<h2>Drills</h2>\n<table><thead><tr><th>Drill</th><th>Fault</th><th>Cause</th>"
        f"<th>What it took</th></tr></thead>\n<tbody>{rows}</tbody></table>"
    )


def _evidence(standing: Standing) -> str:
    """The check that passed, or else the latest."""
    event = standing.checks[-1]
    items = "".join(
        f'<li><b style="color:{palette.OUTCOME_COLOURS[check.outcome]}">'
        f"{palette.OUTCOME_MARKS[check.outcome]}</b> {escape(check.claim)} "
        f"<small>{escape(check.evidence)}</small></li>"
        for check in event.checks
    )
    diff = "\n".join(map(_diff_line, event.diff.splitlines()))
    return (
        f"<h2>{escape(standing.name)}</h2>\n<p>Verdict: {event.verdict}, on "
        f"{event.at:%Y-%m-%d at %H:%M %Z}, {escape(str(event.runtime))} runtime.</p>\n"
        f"<ul>{items}</ul>\n" + (f"<pre>{diff}</pre>\n" if diff else "")
    )


def _diff_line(line: str) -> str:
    tag = "b" if line.startswith(("+++", "---")) else {"+": "ins", "-": "del"}.get(line[:1], "span")
    return f"<{tag}>{escape(line)}</{tag}>"
