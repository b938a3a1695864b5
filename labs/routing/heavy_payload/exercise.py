import secrets
from pathlib import Path
from typing import TYPE_CHECKING

from underload.learn import Cheaper, Exercise, Guard
from underload.learn.guards import finding
from underload.record import Check

if TYPE_CHECKING:
    from underload.learn.trial import Trial


class ShowsAChange(Guard):
    """`Fresh` would rewrite the orders that the route's own check reads. Order 2 is not one."""

    async def judge(self, trial: "Trial") -> Check:
        status = f"held-{secrets.token_hex(3)}"
        await trial.sql(f"UPDATE orders SET status = '{status}' WHERE id = 2", admin=True)
        export = next(route for route in trial.lab.routes if route.name == "export")
        attempt = await trial.send(export, trial.silence_s)
        shown = status.encode() in trial.bodies.get(attempt.id, b"")
        evidence = "yes" if shown else "order 2 changed, and the next export did not show it"
        return finding("An export shows what is in orders at the time", shown, evidence)


EXERCISE = Exercise(
    goal="Each export of 10,000 orders stalls every other request. Cut the CPU time that the "
    "worker spends on one to 75% or less of what it is now; the check runs the original beside "
    "yours to compare. An export must still hold every order, as it is in the database just then.",
    changes={"load.duration": 0.5, "load.warmup": None},
    silence_s=4,
    guards=[
        ShowsAChange(),
        Cheaper(lab_folder=Path(__file__).parent, route="export", most=0.75, turns=4, requests=1),
    ],
)
