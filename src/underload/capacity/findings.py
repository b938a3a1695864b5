"""An assessment in sentences, which the command and the book's calculator both show."""

from collections.abc import Iterator

from underload.capacity.advice import ERRORS, label
from underload.capacity.assess import Assessment
from underload.capacity.budget import UNBOUNDED
from underload.capacity.demand import Demand, smallest_pool
from underload.capacity.drivers import DRIVERS
from underload.capacity.formula import Limit, Room
from underload.capacity.sums import figure

TIGHT = 0.8  # a rule of thumb: above this share in use, bursts wait noticeably
WHEN = {
    "steady": "when the pools fill",
    "scaled": "when autoscaling adds replicas",
    "peak": "during a deploy",
}


def verdict(result: Assessment) -> str:
    if result.limits:
        limit = result.limits[0]
        is_server = limit.setting == "max_connections"
        peak = result.peak.server if is_server else result.peak.pooler_clients
        wanted = "any number of" if peak == UNBOUNDED else figure(peak)
        return (
            f"Does not fit: {wanted} connections to {'PostgreSQL' if is_server else 'PgBouncer'},"
            f" with {limit.available:,} available."
        )
    used = f"{figure(result.peak.server)} of {result.budget.postgres.available:,} connections"
    if pooler := result.budget.pgbouncer:
        used += f", and {figure(result.peak.pooler_clients)} of {pooler.available:,}"
        used += " PgBouncer clients"
    return f"Fits: {used}." + ("" if result.holds else " But a pool is too small for its rate.")


def findings(result: Assessment) -> dict[str, list[str]]:
    """Paragraphs, under each heading that has any."""
    sections = {
        "First limit hit": list(_limits(result)),
        "Largest pool that fits": list(_largest(result)),
        "Big enough?": [_demand(demand) for demand in result.demands],
        "Take care": result.warnings,
    }
    return {heading: paragraphs for heading, paragraphs in sections.items() if paragraphs}


def _limits(result: Assessment) -> Iterator[str]:
    for limit in result.limits:
        owner = "PostgreSQL" if limit.setting == "max_connections" else "PgBouncer"
        lead = owner if limit is result.limits[0] else f"After that, {owner}"
        yield f"{lead}'s {limit.setting}, {WHEN[limit.stage]}."
        errors = " or ".join(f'"{error}"' for error in ERRORS[limit.setting])
        if owner == "PgBouncer":
            yield f"Expect {errors}."
        else:
            yield f"Expect {errors} (in asyncpg, TooManyConnectionsError)."
            yield from _who_is_refused(result, limit)


def _who_is_refused(result: Assessment, limit: Limit) -> Iterator[str]:
    if result.peak.server <= limit.available + result.budget.postgres.headroom:
        yield "The excess is within the headroom, so this needs its other users to connect too."
    if result.peak.from_pooler:
        yield "When PgBouncer is the one refused, look in its log: its clients may only wait."


def _largest(result: Assessment) -> Iterator[str]:
    yield from map(_room, result.rooms)
    if result.common_cap and len(result.budget.pools) > 1:
        yield f"Or cap every pool's ceiling at {result.common_cap:,}."
    elif not result.fits and not result.common_cap:
        yield "Even pools of 1 do not fit. Run fewer workers, or raise the limit."


def _room(room: Room) -> str:
    name = room.service.name
    if len(room.pools) < len(room.service.pools):
        name += ", direct" if room.via == "direct" else ", via PgBouncer"
    if room.largest is None:
        return f"{name}: none, unless something else changes."
    if len(room.pools) > 1:
        counted = f", over {len(room.pools)} pools"
    elif "max_overflow" in room.pools[0].sizes and not room.pools[0].max_in_use:
        counted = ", overflow included"
    else:
        counted = ""
    return f"{name}: {room.largest:,} a worker{counted} (now {figure(room.now)})."


def _demand(demand: Demand) -> str:
    service, pool = demand.service, demand.pool
    # Not round(), which breaks ties differently in the browser's Python.
    needed = f"{_amount(int(demand.needed * 100 + 0.5) / 100)} in use on average"
    if service and pool and pool.rate and pool.hold_ms:
        name = label(service, pool)
        needed = f"{_amount(pool.rate)} a second × {_amount(pool.hold_ms)} ms = {needed}"
    else:
        name = "PgBouncer's server connections"
    if demand.available == UNBOUNDED:
        return f"{name}: yes. {needed}, with no ceiling."
    sentence = f"{needed}, of {figure(demand.available)}"
    if service and service.max_replicas > service.replicas:
        sentence += " at max_replicas"
    if demand.too_small:
        return f"{name}: too small. {sentence}. {_remedy(demand)}"
    if demand.needed > TIGHT * demand.available:
        return f"{name}: only just. {sentence}. Bursts will queue."
    return f"{name}: yes. {sentence}."


def _remedy(demand: Demand) -> str:
    if not (demand.service and demand.pool):
        return "Requests will queue inside PgBouncer."
    least = smallest_pool(demand.needed, demand.service.workers_at("scaled"))
    remedy = f"It takes at least {least:,} a worker, or a shorter hold."
    if demand.pool.most_in_use < demand.pool.driver_limit:
        return f"{remedy} The limit is max_in_use."
    driver = DRIVERS[demand.pool.driver]
    if driver.wait_seconds is None:
        return f"{remedy} By default, requests wait for ever, with no error."
    return (
        f"{remedy} By default, requests wait {driver.wait_seconds} s, then fail with"
        f' "{driver.timeout_error} …".'
    )


def _amount(value: float) -> str:
    return f"{value:,.6f}".rstrip("0").rstrip(".")
