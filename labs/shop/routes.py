"""The requests that the labs send to the shop, and what a right answer to each looks like."""

from typing import Any

from underload.lab import Route

PRODUCTS = 1000


def is_product(n: int, body: Any) -> bool:
    return bool(body["id"] == n and body["price_cents"] == 500 + 25 * n)


def new_order(n: int) -> dict[str, object]:
    return {"product_id": n % PRODUCTS + 1, "quantity": 1, "reference": f"order-{n}"}


HEALTH = Route("health", "/health", lambda _, body: body == {"status": "ok"})

PRODUCT = Route("product", "/products/{n}", is_product, cycle=PRODUCTS)

ORDER = Route(
    "order",
    "/orders",
    lambda n, body: body["id"] > 0 and body.items() >= new_order(n).items(),
    method="POST",
    body=new_order,
)

PAYMENT = Route(
    "payment",
    "/payments/order-{n}",
    lambda n, body: body == {"reference": f"order-{n}", "status": "paid"},
)
