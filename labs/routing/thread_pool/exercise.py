from underload.lab import Expect
from underload.learn import AsksProvider, Ceiling, Exercise, target


def p50_of(route: str, claim: str, at_most: float) -> Expect:
    return target(f"{claim}: p50 in ms", lambda yours: yours.route(route).p50_ms, at_most=at_most)


EXERCISE = Exercise(
    goal="Eighty clients ask about payments, and routes that do no work take half a second. Bring "
    "the p50 of /health and of /currency under 100 ms, and a payment's under 750 ms. There is "
    "still one worker, with its limit of 40 shared threads, and every payment's status still comes "
    "from the provider, which takes 500 ms.",
    targets=[
        p50_of("health", "The health check is quick", 100),
        p50_of("currency", "So is the currency", 100),
        p50_of("payment", "A payment waits only for the provider", 750),
    ],
    guards=[AsksProvider("payment"), Ceiling("threads_in_use", 40)],
)
