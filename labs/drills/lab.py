"""The healthy shop, and the load that every drill gets."""

from dataclasses import replace
from typing import Any

from shop.routes import ORDER, PRODUCT, PRODUCTS, is_product
from underload.lab import Lab, Route, Variant


def is_page(n: int, body: Any) -> bool:
    best = (n - 1) // 100 * 100 + 4
    return is_product(n, body) and body["see_also"] == best and bool(body["signature"])


LAB = Lab(
    title="The shop is in trouble",
    order=0,
    seed="seed.sql",
    settings={
        "code": "app.py",
        "sql": "migration.sql",
        "nofile": 1024,
        "uvicorn.limit_concurrency": 500,
        # Out of descriptors, asyncio logs this many tracebacks at each try to accept.
        "uvicorn.backlog": 128,
        "app.threads": 40,
        "app.pool_size": 10,
        "app.max_overflow": 0,
        "app.pool_timeout": 1.0,
        "postgres.max_connections": 16,
        "payments": True,
        "payments.delay": 0.8,
        "load.duration": 2,
        "load.timeout": 2.5,
        # Pages come in bursts of twice the pool. Quotes keep 4 connections busy, and checkouts
        # 20 threads.
        "product.clients": 20,
        "product.pause": 0.4,
        "delivery.rate": 20,
        "checkout.rate": 25,
        "refund.clients": 1,
        "refund.pause": 0.05,
    },
    routes=[
        replace(PRODUCT, check=is_page),
        Route(
            "delivery",
            "/products/{n}/delivery",
            lambda n, body: body == {"product_id": n, "days": 2 + n % 3},
            cycle=PRODUCTS,
        ),
        replace(ORDER, name="checkout"),
        Route(
            "refund",
            "/refunds/refund-{n}",
            lambda n, body: body == {"reference": f"refund-{n}", "status": "paid"},
            method="POST",
        ),
    ],
    variants=[Variant("healthy", "the shop with no fault", role="after")],
    expectations=[],
    piles_up_at=None,
    hints=(
        "Start `underload up` and read the five steps. Where does the time pile up, and which "
        "gauge is at its limit? A late event loop makes every step after it look bad, so rule "
        "that out first.",
        "An error names a victim. If requests wait for the pool, ask what its holders are doing: "
        "in psql, read state, wait_event_type, now() - state_change and query from "
        "pg_stat_activity. If the loop is late, ask aiomonitor for a `stacktrace`, several times.",
        "One thing is wrong, in one of the three files. Hold each limit in settings.toml against "
        "the load listed below it: what is needed is requests a second × seconds held. If the "
        "limits fit, find the query or the line that you saw, and read what surrounds it.",
    ),
)
