import secrets
from dataclasses import replace
from typing import TYPE_CHECKING

from shop.routes import ORDER
from underload.learn import Ceiling, Exercise, Guard, Saved, SlowQuery, target
from underload.learn.guards import all_but, finding
from underload.record import Check

if TYPE_CHECKING:
    from underload.learn.trial import Trial


class CurrentPrice(Guard):
    """Against a canned or cached price: change them all, and place one more order."""

    async def judge(self, trial: "Trial") -> Check:
        claim = "A receipt's total comes from the price in the database"
        if not trial.answers("order"):
            return all_but(claim, [], 0, "")
        price = 100_000 + secrets.randbelow(100_000)
        await trial.sql(
            f"""UPDATE products SET price_cents = {price}
            WHERE id IN (SELECT id FROM products FOR NO KEY UPDATE SKIP LOCKED)""",
            admin=True,
        )
        repriced = replace(ORDER, check=lambda _, body: body["total_cents"] == price)
        attempt = await trial.send(repriced, timeout=trial.silence_s)
        evidence = f"with every price at {price}: {attempt.text}" if attempt.cause else "yes"
        return finding(claim, not attempt.cause, evidence)


EXERCISE = Exercise(
    goal="Nine clients can place orders all day, but twenty hang the service. Serve all twenty, "
    "with a p50 under 600 ms, on ten database connections at most. Every order is still saved by "
    "its 0.1 s statement, and its total still comes from the product's current price.",
    changes={"load.clients": 20, "load.timeout": 1.5},
    targets=[target("Orders overlap: p50 in ms", lambda yours: yours.p50_ms, at_most=600)],
    guards=[
        Saved("order"),
        CurrentPrice(),
        SlowQuery("order", seconds=0.1),
        Ceiling("server_connections", 10),
    ],
)
