"""Are the exercise's fixed limits kept?"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from underload.learn.guards.base import Guard, all_but, finding
from underload.record import Check
from underload.report.gauges import gauge
from underload.stack.settings import section

if TYPE_CHECKING:
    from underload.learn.trial import Trial


@dataclass
class Ceiling(Guard):
    """Against raising a fixed limit from inside the application: a gauge's peak has a bound."""

    gauge: str
    most: float

    async def judge(self, trial: "Trial") -> Check:
        peak = max(value for _, value in trial.gauges.get(self.gauge) or [(0, math.nan)])
        claim = f"The limit on {gauge(self.gauge).in_sentence} is kept"
        return finding(claim, peak <= self.most, f"{peak:g} (at most {self.most:g})")


@dataclass
class Pooled(Guard):
    """Against a new connection for each request: PostgreSQL counts the sessions that it began."""

    most: int

    async def judge(self, trial: "Trial") -> Check:
        statement = "SELECT sessions FROM pg_stat_database WHERE datname = 'shop'"
        opened = (await trial.sql(statement, admin=True))[0]["sessions"]
        evidence = f"{opened:,} were opened (at most {self.most:,})"
        return finding("Connections are reused", opened <= self.most, evidence)


@dataclass
class ThroughPgBouncer(Guard):
    """Against going round the pooler: it must carry a query for each answer."""

    route: str

    async def judge(self, trial: "Trial") -> Check:
        stats = await trial.pgbouncer("SHOW STATS") if "pgbouncer" in trial.stack.running else []
        carried = sum(int(row["total_query_count"]) for row in stats if row["database"] == "shop")
        answers = trial.answers(self.route)
        missing = max(len(answers) - carried, 0)
        return all_but("Queries go through PgBouncer", answers, missing, "went round it")


class LimitsKept(Guard):
    """Always on: the limits that an application could change while it runs are as they were set."""

    async def judge(self, trial: "Trial") -> Check:
        found: dict[str, object] = {}
        if "pgbouncer" in trial.stack.running:
            config = {row["key"]: row["value"] for row in await trial.pgbouncer("SHOW CONFIG")}
            for name, value in section(trial.settings, "pgbouncer").items():
                if name in config and not _is_same(config[name], value):
                    found[f"pgbouncer.{name}"] = config[name]
        if "nofile" in trial.settings:
            limit = max(app.keeper.open_files_limit() for app in trial.stack.running["app"])
            if limit > int(trial.settings["nofile"]):
                found["nofile"] = limit
        evidence = ", ".join(f"it set {name} to {value}" for name, value in found.items())
        return finding("The application leaves its limits alone", not found, evidence or "yes")


def _is_same(shown: str, value: Any) -> bool:
    try:
        return math.isclose(float(shown), float(value), rel_tol=1e-3)
    except ValueError:
        return shown.lower() == str(value).lower()
