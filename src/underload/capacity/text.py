"""An assessment as plain text, for a terminal, a CI log or a page."""

import textwrap
from collections.abc import Iterator

from underload.capacity.advice import ERRORS, label
from underload.capacity.assess import Assessment
from underload.capacity.budget import UNBOUNDED
from underload.capacity.demand import Demand, smallest_pool
from underload.capacity.drivers import DRIVERS
from underload.capacity.formula import Limit, Room
from underload.capacity.sums import figure, sums

WIDTH = 76
TIGHT = 0.8  # a rule of thumb: above this share in use, bursts wait noticeably
WHEN = {
    "steady": "when the pools fill",
    "scaled": "when autoscaling adds replicas",
    "peak": "during a deploy",
}


def render(result: Assessment) -> str:
    sections = {
        "First limit hit": list(_limits(result)),
        "Largest pool that fits": list(_largest(result)),
        "Big enough?": [_demand(demand) for demand in result.demands],
        "Take care": result.warnings,
    }
    blocks = [_wrap(_verdict(result)), list(_ledger(result))]
    for heading, paragraphs in sections.items():
        if paragraphs:
            blocks.append([heading, *(line for p in paragraphs for line in _wrap(p, indent=2))])
    return "\n\n".join("\n".join(block) for block in blocks)


def _wrap(text: str, indent: int = 0, width: int = WIDTH) -> list[str]:
    return textwrap.wrap(
        text,
        width,
        initial_indent=" " * indent,
        subsequent_indent=" " * (2 * indent),
        break_on_hyphens=False,
    )


def _verdict(result: Assessment) -> str:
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


def _ledger(result: Assessment) -> Iterator[str]:
    groups = list(sums(result))
    lines = [line for _, group in groups for line in group]
    column = 2 + max(len("steady"), *(len(figure(n)) for line in lines for n in line[1:]))
    left = max(WIDTH - 2 * column, WIDTH // 4)
    yield f"{'':<{left}}{'steady':>{column}}{'peak':>{column}}"
    for heading, group in groups:
        yield heading
        for line in group:
            *above, last = _wrap(line.working, indent=2, width=left)
            yield from above
            yield f"{last:<{left}}{figure(line.steady):>{column}}{figure(line.peak):>{column}}"
    if any("*" in line.working for line in lines):
        yield "* assumed: not given, so this is the default"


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
    needed = f"{_amount(round(demand.needed, 2))} in use on average"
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
    return f"{value:,.12g}"
