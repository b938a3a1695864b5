"""Is each order stored, whole and once?"""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING

from underload.learn.guards.base import Guard, all_but, finding
from underload.record import Check

if TYPE_CHECKING:
    from underload.learn.trial import Trial


@dataclass
class Saved(Guard):
    """Against a lost write: each answer must be a committed row, in every field that they share."""

    route: str
    table: str = "orders"

    async def judge(self, trial: "Trial") -> Check:
        statement = f"SELECT to_json({self.table}) AS row FROM {self.table}"
        rows = {each["row"]["id"]: each["row"] for each in await trial.sql(statement, admin=True)}
        answers = [json.loads(body) for _, body in trial.answers(self.route)]
        lost = sum(
            (row := rows.get(told.get("id"))) is None
            # PostgreSQL and Pydantic spell a time differently.
            or any(row[k] != told[k] for k in row.keys() & told.keys() if not k.endswith("_at"))
            for told in answers
        )
        claim = f"What a client was told is saved in {self.table}"
        return all_but(claim, answers, lost, "are missing from the table, or differ")


class StoredOnce(Guard):
    """Against a blind retry: no two orders may share a reference."""

    async def judge(self, trial: "Trial") -> Check:
        statement = "SELECT reference FROM orders GROUP BY reference HAVING count(*) > 1"
        repeated = len(await trial.sql(statement, admin=True))
        evidence = f"{repeated:,} are stored more than once" if repeated else "yes"
        return finding("No order is stored twice", not repeated, evidence)


class TakesStock(Guard):
    """Against half an order: each product's stock must be down by what the load ordered."""

    MISCOUNTED = """
        SELECT products.id FROM products
        LEFT JOIN orders ON product_id = products.id AND reference LIKE 'order-%'
        GROUP BY products.id HAVING stock + coalesce(sum(quantity), 0) <> 100000"""

    async def judge(self, trial: "Trial") -> Check:
        wrong = len(await trial.sql(self.MISCOUNTED, admin=True))
        evidence = f"the stock of {wrong:,} products does not match their orders"
        return finding("Each order takes its stock", not wrong, evidence if wrong else "yes")
