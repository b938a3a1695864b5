from dataclasses import replace

from shop.routes import PAYMENT
from underload.lab import Expect, Lab, Results, Route, Variant

CHARGE = replace(PAYMENT, name="charge", method="POST")
REPORT = Route("report", "/report", lambda _, body: body["pages"] > 0)


def lost_charges(run: Results, variant: str) -> int:
    return run[variant].route("charge").statuses[502]


def resets(run: Results, variant: str, method: str) -> int:
    lines = run[variant].logs["nginx"].splitlines()
    return sum("reset by peer" in line and f'request: "{method} ' in line for line in lines)


LAB = Lab(
    title="Stray 502s that the application never sees",
    order=2,
    settings={
        "code": "broken.py",
        "postgres": False,
        "payments": True,
        "payments.delay": 0.2,
        "nginx": True,
        "nginx.upstream.keepalive": 32,
        "nginx.upstream.keepalive_timeout": "60s",
        "uvicorn.timeout_keep_alive": 1,
        "app.report_pages": 2,
        # From when the connections fall idle: the pages take 0.6 to 1.4 s and 1.4 to 2.2 s.
        # uvicorn's timeout falls in the middle of the first, and the load in that of the second.
        "report.start": 0.6,
        "report.clients": 1,
        "report.requests": 1,
        "load.start": 1.8,
        "load.clients": 10,
        "load.requests": 10,
        "load.duration": 10,  # the counts end it sooner
    },
    routes=[CHARGE, PAYMENT, REPORT],
    focus="charge",
    variants=[
        Variant("broken", "uvicorn closes first", role="before", script="race_and_time_the_close"),
        Variant(
            "bigger-pool",
            "nginx keeps more connections",
            {"nginx.upstream.keepalive": 256},
            script="race",
        ),
        Variant(
            "longer-timeout",
            "a longer timeout, and a longer lull",
            {"uvicorn.timeout_keep_alive": 2, "report.start": 1.6, "load.start": 2.8},
            based_on="broken",
            script="race",
        ),
        Variant(
            "fixed",
            "uvicorn outlasts nginx",
            {"uvicorn.timeout_keep_alive": 75},
            role="after",
            based_on="broken",
            script="race",
        ),
        Variant(
            "proxy-first",
            "nginx lets go sooner",
            {"nginx.upstream.keepalive_timeout": "500ms"},
            role="after",
            based_on="broken",
            script="race",
        ),
    ],
    piles_up_at="loop",
    expectations=[
        Expect("All ten POSTs get a 502", lambda run: lost_charges(run, "broken"), equals=10),
        Expect(
            "None of them reached the application",
            lambda run: run["broken"].route("charge").by_worker.total(),
            equals=0,
        ),
        Expect(
            "The application logs no warning and no error",
            lambda run: all(
                line.startswith("INFO") for line in run["broken"].logs["app"].splitlines()
            ),
        ),
        Expect(
            "nginx logs a reset for each POST",
            lambda run: resets(run, "broken", "POST"),
            equals=10,
        ),
        Expect("The ten GETs are reset too", lambda run: resets(run, "broken", "GET"), at_least=10),
        Expect(
            "But nginx sends them again, and all succeed",
            lambda run: run["broken"].route("payment").ok,
            equals=10,
        ),
        Expect(
            "uvicorn closes an idle connection after about a second",
            lambda run: run["broken"].notes["closed after s"],
            at_least=0.5,
            at_most=2,
        ),
        Expect(
            "With more kept connections, all ten still fail",
            lambda run: lost_charges(run, "bigger-pool"),
            equals=10,
        ),
        Expect(
            "With a longer timeout that is still the shorter one, all ten fail after a longer lull",
            lambda run: lost_charges(run, "longer-timeout"),
            equals=10,
        ),
        Expect(
            "When uvicorn outlasts nginx, nothing fails", lambda run: run["fixed"].failed, equals=0
        ),
        Expect(
            "When nginx lets go sooner, nothing fails",
            lambda run: run["proxy-first"].failed,
            equals=0,
        ),
        Expect(
            "Neither fix leaves a reset for a retry to hide",
            lambda run: sum(resets(run, fix, "GET") for fix in ("fixed", "proxy-first")),
            equals=0,
        ),
    ],
    hints=(
        "The application never saw these requests. What does nginx's error log say?",
        "nginx keeps idle connections to uvicorn. Each side has a timeout for them.",
        "The side that sends requests must close first: put uvicorn's timeout above nginx's.",
    ),
)
