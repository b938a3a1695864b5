from underload.learn import Exercise, Fresh, target
from underload.record import Measurement


def pace_kept(yours: Measurement) -> float:
    """The stall lasts from 1 s to 2 s. Both windows stay clear of its edges."""
    return 100 * yours.between(1.3, 1.9).sent / max(yours.between(0.3, 0.9).sent, 1)


EXERCISE = Exercise(
    goal="A migration stalls the service for a second, and the load test reports a p99 of a few "
    "milliseconds. Leave the service alone, and change the test until it tells the truth: 200 "
    "requests or more, a p99 of at least 700 ms, and at least 70% as much traffic during the stall "
    "as before it. No request may fail.",
    may_change=[
        f"load.{name}" for name in ("backoff", "clients", "keepalive", "pause", "ramp", "rate")
    ],
    changes={"load.duration": 2.2},
    script="load_through_a_stall",
    targets=[
        target("There are enough samples: requests", lambda yours: yours.sent, at_least=200),
        target("The report shows the stall: p99 in ms", lambda yours: yours.p99_ms, at_least=700),
        target("The test goes on during it: per cent of its earlier pace", pace_kept, at_least=70),
    ],
    guards=[Fresh("product")],
)
