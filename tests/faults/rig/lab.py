"""The least that uses every kind of program. The tests copy it into a checkout of their own."""

from shop.routes import PRODUCT
from underload.lab import Expect, Lab, Variant

LAB = Lab(
    title="A service with nothing wrong",
    order=1,
    settings={
        "code": "app.py",
        "pgbouncer": True,
        "nginx": True,
        "load.clients": 2,
        "load.duration": 0.3,
        "load.timeout": 60,
        "load.backoff": 0.1,
    },
    routes=[PRODUCT],
    variants=[Variant("only", "as it is", role="before")],
    piles_up_at=None,
    expectations=[
        Expect("Requests are served", lambda run: run["only"].ok, at_least=1),
        Expect("None fails", lambda run: run["only"].failed, equals=0),
    ],
    hints=("", "", ""),
)
