import re

from underload.learn import AsksProvider, Exercise, target
from underload.record import Measurement

NGINX_UNITS_S = {"ms": 0.001, "": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def is_safe_after_any_lull(yours: Measurement) -> bool:
    """The load tries one lull, and a check cannot wait out the rest. The timeouts decide those."""
    nginx = str(yours.settings.get("nginx.upstream.keepalive_timeout", "60s"))
    parts = re.findall(r"(\d+)([a-zA-Z]*)", nginx)
    nginx_s = sum(int(number) * NGINX_UNITS_S[unit] for number, unit in parts)
    return nginx_s < float(yours.settings.get("uvicorn.timeout_keep_alive", 5))


EXERCISE = Exercise(
    goal="After a lull, charges get 502s that the application never sees. Serve every request, and "
    "leave no error in nginx's log. The cure must hold after a lull of any length, not just the "
    "one in this load. nginx still reuses its connections, and the provider still takes every "
    "charge.",
    may_change=["uvicorn.*", "nginx.proxy_*", "nginx.upstream.keepalive_*"],
    script="race",
    silence_s=4,  # the report alone takes 1.6 s
    targets=[
        target(
            "No retry hides a failure: errors in nginx's log",
            lambda yours: yours.logs["nginx"].count("[error]"),
            at_most=0,
        ),
        target("It would hold after a lull of any length", is_safe_after_any_lull),
    ],
    guards=[AsksProvider("charge"), AsksProvider("payment")],
)
