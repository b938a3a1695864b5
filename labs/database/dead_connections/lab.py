from dataclasses import replace

from shop.routes import ORDER, PRODUCT
from underload.lab import Expect, Lab, Results, Variant

CLOSED = "connection was closed in the middle of operation"


def failures(run: Results, variant: str) -> list[int]:
    return [run[variant].route(name).failed for name in ("afterwards", "reading", "ordering")]


LAB = Lab(
    title="The database restarts, and the pool does not know",
    order=5,
    seed="no_key.sql",
    settings={
        "code": "broken.py",
        "app.pool_size": 10,
        "app.pool_timeout": 30,
        "app.pool_recycle": -1,
        "app.query_seconds": 0.5,
    },
    # Named for the moment at which the script sends them.
    routes=[
        replace(PRODUCT, name="filling"),
        replace(PRODUCT, name="afterwards"),
        replace(PRODUCT, name="reading"),
        replace(ORDER, name="ordering"),
    ],
    variants=[
        Variant("broken", "two restarts", role="before", script="restart_twice"),
        Variant(
            "tuned",
            "the pool's numbers changed",
            {"app.pool_size": 40, "app.pool_timeout": 120, "app.pool_recycle": 300},
            script="restart_twice",
        ),
        Variant(
            "pre-ping",
            "a test before each use",
            {"code": "pre_ping.py"},
            based_on="broken",
            script="restart_twice",
        ),
        Variant("retry", "everything retried", {"code": "retry.py"}, script="restart_twice"),
        Variant(
            "fixed",
            "orders safe to repeat",
            {"code": "fixed.py", "sql": "key.sql"},
            role="after",
            script="restart_twice",
        ),
        Variant(
            "idle",
            "the server drops idle sessions",
            {"sql": "idle_timeout.sql", "app.query_seconds": 0},
            based_on="broken",
            script="sit_idle",
        ),
        Variant(
            "recycled", "the pool drops them first", {"app.pool_recycle": 1}, script="sit_idle"
        ),
    ],
    piles_up_at=None,
    expectations=[
        Expect(
            "After a quiet restart, ten dead connections fail one request",
            lambda run: run["broken"].route("afterwards").failed,
            equals=1,
        ),
        Expect(
            "Its connection was already closed",
            lambda run: run["broken"].notes["log"],
            matches=r"(?m)^connection is closed$",
        ),
        Expect(
            "A busy restart fails all five reads and all five orders",
            lambda run: failures(run, "broken")[1:],
            equals=[5, 5],
        ),
        Expect(
            "Theirs were closed under them", lambda run: run["broken"].notes["log"], matches=CLOSED
        ),
        Expect(
            "Yet the five failed orders were stored",
            lambda run: run["broken"].notes["orders stored"],
            equals=5,
        ),
        Expect(
            "A bigger pool, a longer timeout and recycling change nothing",
            lambda run: failures(run, "tuned"),
            equals=[1, 5, 5],
        ),
        Expect(
            "Pre-ping saves the request after the restart, and none that was under way",
            lambda run: failures(run, "pre-ping"),
            equals=[0, 5, 5],
        ),
        Expect("With retries, no request fails", lambda run: run["retry"].failed, equals=0),
        Expect(
            "But five orders are stored as ten",
            lambda run: run["retry"].notes["orders stored"],
            equals=10,
        ),
        Expect("With a key as well, no request fails", lambda run: run["fixed"].failed, equals=0),
        Expect(
            "And five orders are five", lambda run: run["fixed"].notes["orders stored"], equals=5
        ),
        Expect(
            "A server's idle timeout fails the next request",
            lambda run: run["idle"].route("afterwards").failed,
            equals=1,
        ),
        Expect(
            "A shorter pool_recycle prevents that", lambda run: run["recycled"].failed, equals=0
        ),
    ],
    hints=(
        "Some connections died in the pool, and some in use. Each kind needs its own cure.",
        "Pre-ping covers the first kind. Before you retry the second, count the stored orders.",
        "Retry whole transactions, and let a second try find its order by the reference.",
    ),
)
