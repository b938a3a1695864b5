"""Everything that the page shows for a draft or a link, as data that JSON can carry."""

from typing import Any

from underload.capacity.assess import Assessment, assess
from underload.capacity.budget import POOL_MODES, Budget
from underload.capacity.calculator.draft import Table, settings, tables, to_toml, values_of
from underload.capacity.calculator.gauges import gauges
from underload.capacity.calculator.link import from_link, to_link
from underload.capacity.drivers import DRIVERS
from underload.capacity.fields import BudgetError
from underload.capacity.findings import findings, verdict
from underload.capacity.sums import figure, footnote, sums
from underload.capacity.validate import WAYS
from underload.errors import UnderloadError


def choices() -> dict[str, Any]:
    """What the form may offer."""
    sizes = {name: list(driver.sizes) for name, driver in DRIVERS.items()}
    return {"driver": list(DRIVERS), "via": WAYS, "pool_mode": POOL_MODES, "sizes": sizes}


def reply(request: dict[str, Any]) -> dict[str, Any]:
    """The request has a `draft` or a `link`. A reply that has an `error` has no answer."""
    try:
        values = values_of(from_link(request["link"]) if "link" in request else request["draft"])
        return _answer(values, assess(values))
    except BudgetError as error:
        paths = [path for path, table in tables(values) if table is error.table]
        field = f"{paths[0]}.{error.key}" if paths else None
        return {"error": str(error), "field": field, "problem": f"{error.key} {error.problem}"}
    except UnderloadError as error:
        return {"error": str(error)}


def _answer(values: Table, result: Assessment) -> dict[str, Any]:
    groups = list(sums(result))
    link = to_link(values)
    return {
        "outcome": "holds" if result.holds else "too-small" if result.fits else "fails",
        "verdict": verdict(result),
        "gauges": gauges(result),
        "findings": [[heading, paragraphs] for heading, paragraphs in findings(result).items()],
        "ledger": [
            [heading, [[line.working, figure(line.steady), figure(line.peak)] for line in lines]]
            for heading, lines in groups
        ],
        "footnote": footnote([line for _, lines in groups for line in lines]),
        "assumed": _assumed(values, result.budget),
        "toml": to_toml(values),
        "link": link,
        "draft": from_link(link),
    }


def _assumed(values: Table, budget: Budget) -> dict[str, str]:
    """What was used for each field that was left blank."""
    used: list[Table] = []  # in the order of `tables`
    for service in budget.services:
        used += [service._asdict(), *(pool.sizes | {"via": pool.via} for pool in service.pools)]
    used.append(budget.postgres._asdict())
    if pooler := budget.pgbouncer:
        used.append(pooler._asdict() | {"pool_mode": pooler.pool_mode or POOL_MODES[0]})
    return {
        f"{path}.{key}": str(value)
        for (path, given), table in zip(tables(values), used, strict=True)
        for key, value in settings(table)
        if key not in given
    }
