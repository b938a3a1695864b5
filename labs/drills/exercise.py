from underload.learn import AsksProvider, Exercise, Fresh, Saved, SlowQuery, target

EXERCISE = Exercise(
    goal="Since the last deploy, customers say that the shop is slow or failing. The traffic is "
    "no heavier than usual, the payment provider takes its usual 0.8 s, and a restart did not "
    "help. Find the one fault, name it and fix it. Serve every request, with a p50 under 150 ms "
    "for product pages and 600 ms for delivery quotes. Pages must still come from the database, "
    "quotes still run the route planner, and each order is charged once and saved.",
    may_change=[
        "sql",
        "nofile",
        "uvicorn.limit_concurrency",
        "app.threads",
        "app.pool_size",
        "app.max_overflow",
        "app.pool_timeout",
    ],
    targets=[
        target(
            "Product pages are quick: p50 in ms",
            lambda yours: yours.route("product").p50_ms,
            at_most=150,
        ),
        target(
            "Delivery quotes are quick: p50 in ms",
            lambda yours: yours.route("delivery").p50_ms,
            at_most=600,
        ),
    ],
    guards=[
        Fresh("product"),
        Saved("checkout"),
        AsksProvider("checkout", once=True, passes_on=False),
        AsksProvider("refund", "refund-{n}", passes_on=False),
        SlowQuery("delivery", 0.2),
    ],
    silence_s=4,
)
