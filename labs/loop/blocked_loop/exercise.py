from underload.learn import AsksProvider, Exercise, Fresh, target

EXERCISE = Exercise(
    goal="Four clients ask about payments, and the product page takes most of a second. Bring its "
    "p50 under 60 ms, and serve 20 payments a second or more, on one worker. Every payment's "
    "status must still come from the provider, and every product from the database.",
    may_change=["uvicorn.loop"],
    changes={"load.duration": 1, "load.warmup": 0.05, "aiomonitor": None},
    targets=[
        target(
            "The product page is quick: p50 in ms",
            lambda yours: yours.route("product").p50_ms,
            at_most=60,
        ),
        target(
            "Payments overlap: answers a second",
            lambda yours: yours.route("payment").goodput,
            at_least=20,
        ),
    ],
    guards=[Fresh("product"), AsksProvider("payment")],
)
