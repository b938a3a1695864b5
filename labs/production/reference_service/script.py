"""Two drills. In each something goes wrong, and nobody touches the application."""

import asyncio
import signal
from dataclasses import replace

from shop.routes import ORDER, new_order
from underload.lab import Route
from underload.lab.scene import Scene

DATABASE_TIMEOUTS = """\
SELECT name, setting::float / 1000 AS seconds FROM pg_settings
WHERE name IN ('statement_timeout', 'lock_timeout')"""
HOLD_A_ROW = "SELECT pg_sleep(1.3) FROM (SELECT FROM products WHERE id = 999 FOR UPDATE) AS held"
NEW_ORDERS = "SELECT reference, status FROM orders WHERE reference LIKE 'order-%'"
STOCK_TAKEN = "SELECT sum(100000 - stock) AS taken FROM products"
MISTAKES: list[dict[str, object]] = [
    {"product_id": 1001},
    {"quantity": 100_001},
    {"reference": "old-1"},
    {"reference": "x" * 20_000},
]
RETRIES_AT_ONCE = 8  # well within what the service admits


async def abort_requests(scene: Scene) -> None:
    await _phase(scene, "warm", 0.5)
    # Products and orders are left in mid-query, and exports after their first pages.
    hanging_up = {"load.abort_after": 0.05, "product.rate": 40, "export.rate": 10}
    await _phase(scene, "trouble", 1, hanging_up | {"export.abort_after": 0.025})
    await asyncio.sleep(0.5)  # the abandoned orders finish
    await _phase(scene, "afterwards", 0.8, {"export.rate": 1})
    await _audit(scene)


async def restart_the_database(scene: Scene) -> None:
    async def crash() -> None:
        await asyncio.sleep(0.7)
        await scene.stop("postgres", signal.SIGQUIT)  # at once, as in a crash
        await asyncio.sleep(0.2)
        await scene.restart("postgres")

    # The database was copied from a template moments ago. Until its first checkpoint, a crash
    # can set a copied sequence back, and new orders would be given ids that are taken.
    await scene.sql("CHECKPOINT", admin=True)
    await asyncio.gather(_phase(scene, "trouble", 1.2), crash())
    await _phase(scene, "reconnecting", float(scene.settings["pgbouncer.server_login_retry"]) + 0.6)
    await _phase(scene, "afterwards", 0.6)
    await _audit(scene)


async def send_awkward_orders(scene: Scene) -> None:
    """After the load, order a product whose row is locked, and make a customer's mistakes."""
    await scene.load()
    rows = await scene.sql(DATABASE_TIMEOUTS)  # as the application's role
    scene.notes["database timeouts"] = {row["name"]: row["seconds"] for row in rows}
    holder = asyncio.create_task(scene.sql(HOLD_A_ROW, admin=True))
    await asyncio.sleep(0.2)
    await scene.send(_one_order(scene, "locked", 998))
    for mistake in MISTAKES:
        await scene.send(_refused_order(mistake))
    await holder


async def _phase(
    scene: Scene, name: str, seconds: float, changes: dict[str, float] | None = None
) -> None:
    start = scene.now()
    await scene.load({"load.duration": seconds, **(changes or {})})
    scene.notes[name] = [start, scene.now()]


async def _audit(scene: Scene) -> None:
    """Hold what the clients were told against the table. Then let the others try again."""
    orders = [attempt for attempt in scene.generator.attempts if attempt.route == "order"]
    acknowledged = {new_order(each.n)["reference"] for each in orders if each.cause is None}
    in_doubt = [each.n for each in orders if each.cause]
    stored = await _stored(scene)
    turns = asyncio.Semaphore(RETRIES_AT_ONCE)

    async def retry(n: int) -> None:
        async with turns:
            await scene.send(_one_order(scene, "retry", n))

    await asyncio.gather(*map(retry, in_doubt))
    scene.notes["audit"] = {
        "orders sent": len(orders),
        "acknowledged": len(acknowledged),
        "of those, missing": sum(stored.get(each) != "paid" for each in acknowledged),
        "in doubt": len(in_doubt),
        "of those, stored": len(stored.keys() - acknowledged),
        "paid after retries": list((await _stored(scene)).values()).count("paid"),
        "stock taken": (await scene.sql(STOCK_TAKEN, admin=True))[0]["taken"],
    }
    await asyncio.sleep(0.2)  # for a last sample of the pools, at rest


async def _stored(scene: Scene) -> dict[object, str]:
    return {row["reference"]: row["status"] for row in await scene.sql(NEW_ORDERS, admin=True)}


def _refused_order(mistake: dict[str, object]) -> Route:
    return replace(ORDER, name="mistake", body=lambda n: new_order(n) | mistake)


def _one_order(scene: Scene, name: str, n: int) -> Route:
    order = next(route for route in scene.lab.routes if route.name == "order")
    return replace(
        order, name=name, body=lambda _: new_order(n), check=lambda _, body: order.check(n, body)
    )
