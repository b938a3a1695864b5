import os

import requests
from fastapi import FastAPI

from shop.models import Payment, Reference

PROVIDER = os.environ["PAYMENTS_URL"]

app = FastAPI()


@app.get("/payments/{reference}")
async def read_payment(reference: Reference) -> Payment:
    response = requests.get(f"{PROVIDER}/payments/{reference}", timeout=5)
    response.raise_for_status()
    return Payment.model_validate_json(response.content)


@app.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}
