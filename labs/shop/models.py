"""What the shop's API takes and returns."""

from typing import Annotated

from pydantic import BaseModel, PositiveInt, StringConstraints

# It goes into the payment provider's URLs, so it may hold nothing that means something there.
Reference = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9-]{1,64}$")]


class Product(BaseModel):
    id: int
    name: str
    price_cents: int


class NewOrder(BaseModel):
    product_id: int
    quantity: PositiveInt
    reference: Reference


class Order(NewOrder):
    id: int
    status: str


class Payment(BaseModel):
    reference: Reference
    status: str
