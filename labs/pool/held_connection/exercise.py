from underload.learn import AsksProvider, Ceiling, Exercise, Fresh, Saved, target

EXERCISE = Exercise(
    goal="The payment provider takes a second, and while ten customers check out, product pages "
    "fail. Serve every request, with the pages' p50 under 150 ms and no checkout over 1.8 s, on "
    "ten database connections at most. Each order is still charged once, and is saved with the "
    "provider's status, which its customer is told. Products still come from the database.",
    changes={"payments.delay": 1.0, "load.duration": 1.3},
    targets=[
        target(
            "Product pages are quick: p50 in ms",
            lambda yours: yours.route("product").p50_ms,
            at_most=150,
        ),
        target(
            "Checkouts do not take turns: the slowest, in ms",
            lambda yours: yours.route("checkout").percentile_ms(100),
            at_most=1800,
        ),
    ],
    guards=[
        Fresh("product"),
        Saved("checkout"),
        AsksProvider("checkout", once=True),
        Ceiling("server_connections", 10),
    ],
)
