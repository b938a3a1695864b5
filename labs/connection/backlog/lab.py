from shop.routes import HEALTH, PAYMENT
from underload.lab import Expect, Lab, Results, Variant


def latecomers_p50(run: Results, variant: str) -> float:
    """Of the requests sent late in the stall, which lasts from 0.2 s to 1.2 s."""
    return run[variant].route("health").between(0.8, 1.1).p50_ms


def complaints(run: Results, variant: str) -> int:
    lines = run[variant].logs["app"].splitlines()
    return sum(not line.startswith("INFO:") for line in lines)


LAB = Lab(
    title="A full backlog refuses on a unix socket, and stalls on TCP",
    order=1,
    settings={
        "code": "broken.py",
        "postgres": False,
        "nginx": True,
        "socket": "unix",
        "uvicorn.backlog": 32,
        "payments": True,
        "payments.delay": 1.0,
        "health.rate": 100,
        "payment.rate": 0.5,  # which in this time makes one request, and so one stall
        "payment.start": 0.2,
        "load.duration": 1.2,
    },
    routes=[HEALTH, PAYMENT],
    focus="health",
    variants=[
        Variant("broken", "a unix socket", role="before", script="watch_the_queue"),
        Variant("tcp", "a TCP port", {"socket": "tcp"}),
        Variant(
            "tcp-timeout",
            "and nginx will not wait to connect",
            {"nginx.proxy_connect_timeout": "500ms"},
        ),
        Variant("roomy", "a longer backlog", {"uvicorn.backlog": 256}, based_on="broken"),
        Variant("fixed", "no stall", {"code": "fixed.py"}, role="after", based_on="broken"),
        Variant("overlap", "many slow requests at once", {"payment.rate": 80}),
        Variant(
            "files-asyncio",
            "out of descriptors",
            {"nofile": 64, "payment.rate": None},
            based_on="roomy",
            script="hold_idle_connections",
        ),
        Variant(
            "files-uvloop",
            "the same on uvloop",
            {"uvicorn.loop": "uvloop"},
            script="hold_idle_connections",
        ),
        Variant(
            "statuses",
            "four single failures",
            {"nginx.proxy_read_timeout": "500ms"},
            based_on="fixed",
            script="fail_in_four_ways",
        ),
    ],
    piles_up_at="loop",
    expectations=[
        Expect(
            "On a unix socket, about 100 − 33 requests get a 502",
            lambda run: run["broken"].statuses[502],
            at_least=50,
            at_most=80,
        ),
        Expect(
            "nginx could not connect",
            lambda run: run["broken"].logs["nginx"],
            matches=r"failed \(11: Resource temporarily unavailable\) while connecting",
        ),
        Expect("The application logs nothing", lambda run: complaints(run, "broken"), equals=0),
        Expect(
            "ss, where it is installed, shows a full queue",
            lambda run: run["broken"].notes["ss"],
            matches=r"LISTEN +33 +32 |ss is not installed",
        ),
        Expect("On TCP nothing fails", lambda run: run["tcp"].failed, equals=0),
        Expect(
            "But latecomers wait a second for the kernel to try again: p50 in ms",
            lambda run: latecomers_p50(run, "tcp"),
            at_least=950,
        ),
        Expect(
            "With a short connect timeout they get a 504",
            lambda run: run["tcp-timeout"].statuses[504],
            at_least=50,
        ),
        Expect(
            "nginx says that it timed out while connecting",
            lambda run: run["tcp-timeout"].logs["nginx"],
            matches=r"timed out\) while connecting",
        ),
        Expect("With room in the backlog nothing fails", lambda run: run["roomy"].failed, equals=0),
        Expect(
            "And latecomers wait only for the stall to end: p50 in ms",
            lambda run: latecomers_p50(run, "roomy"),
            at_least=150,
            at_most=700,
        ),
        Expect(
            "With no stall, a backlog of 32 is enough",
            lambda run: run["fixed"].failed + run["overlap"].failed,
            equals=0,
        ),
        Expect(
            "And the wait is gone: p50 is lower than with the long backlog, by a factor",
            lambda run: run["roomy"].route("health").p50_ms / run["fixed"].route("health").p50_ms,
            at_least=10,
        ),
        Expect(
            "The backlog does not limit the requests in flight",
            lambda run: run["overlap"].peak("in_flight"),
            at_least=60,
        ),
        Expect(
            "Out of descriptors, asyncio's loop says so",
            lambda run: run["files-asyncio"].logs["app"],
            matches="Too many open files",
        ),
        Expect(
            "It leaves newcomers in the backlog, and none fails",
            lambda run: run["files-asyncio"].failed,
            equals=0,
        ),
        Expect(
            "uvloop hangs up on them: 502s",
            lambda run: run["files-uvloop"].statuses[502],
            at_least=40,
        ),
        Expect("And it logs nothing", lambda run: complaints(run, "files-uvloop"), equals=0),
        Expect(
            "A client that leaves is a 499",
            lambda run: run["statuses"].notes["the client leaves"],
            matches='" 499 ',
        ),
        Expect(
            "A slow worker is a 504",
            lambda run: run["statuses"].notes["the worker is slow"],
            matches=r'(?s)timed out.*while reading response header.*" 504 ',
        ),
        Expect(
            "A worker that dies is a 502",
            lambda run: run["statuses"].notes["the worker dies"],
            matches=r'(?s)prematurely closed.*" 502 ',
        ),
        Expect(
            "So is one that has gone",
            lambda run: run["statuses"].notes["the worker is gone"],
            matches=r'(?s)Connection refused.*" 502 ',
        ),
    ],
    hints=(
        "The application never saw the failed requests. What does nginx's error log say?",
        "A backlog fills only while the worker is not accepting. What was it doing instead?",
        "Await the call to the provider, so that the loop is free to accept connections.",
    ),
)
