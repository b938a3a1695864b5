from underload.learn import AsksProvider, Exercise, target

EXERCISE = Exercise(
    goal="One customer asks about a payment, and health checks get 502s that the application never "
    "sees. Serve every request on one worker, and answer nine health checks in ten within 200 ms. "
    "The payment's status must still come from the provider, which takes a second.",
    may_change=["socket", "uvicorn.backlog"],
    changes={"health.rate": 60},
    targets=[
        target(
            "Health checks do not wait: p90 in ms",
            lambda yours: yours.route("health").percentile_ms(90),
            at_most=200,
        )
    ],
    guards=[AsksProvider("payment")],
)
