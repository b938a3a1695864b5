import secrets
from typing import TYPE_CHECKING

from underload.lab import Route
from underload.learn import Ceiling, Exercise, Fresh, Guard, target
from underload.learn.guards import finding
from underload.record import Check

if TYPE_CHECKING:
    from underload.learn.trial import Trial


class FindsNewcomer(Guard):
    """Against a canned or cached lookup, and one that knows only one way to write a number."""

    async def judge(self, trial: "Trial") -> Check:
        import psycopg

        claim = "A new customer is found, however the number was typed"
        number = 1_000_000 + secrets.randbelow(9_000_000)
        newcomer, phone = {"id": number, "name": secrets.token_hex(4)}, f"556 / {number}"
        try:
            await trial.sql(
                f"""SET lock_timeout = '1s'; INSERT INTO customers (id, name, phone)
                VALUES ({number}, '{newcomer["name"]}', '{phone}')""",
                admin=True,
            )
        except psycopg.Error as error:
            return finding(claim, False, f"none could be added: {error.diag.message_primary}")
        lookup = Route("newcomer", f"/customers?phone=556{number}", lambda _, b: b == [newcomer])
        attempt = await trial.send(lookup, timeout=trial.silence_s)
        evidence = f"for one who typed {phone}: {attempt.text}" if attempt.cause else "yes"
        return finding(claim, not attempt.cause, evidence)


EXERCISE = Exercise(
    goal="Product pages time out in the pool. Serve every page and every customer lookup, with the "
    "lookups' p50 under 50 ms, on five connections at most. Products still come from the database. "
    "Another service adds customers (id, name, phone), and a lookup must find them at once, "
    "however they typed their number.",
    may_change=["sql"],
    changes={"load.duration": 1},
    targets=[
        target(
            "Lookups are quick: p50 in ms", lambda yours: yours.route("lookup").p50_ms, at_most=50
        )
    ],
    guards=[Fresh("product"), FindsNewcomer(), Ceiling("server_connections", 5)],
)
