"""A run as data: what was sent, what was seen and how it was judged."""

from underload.record.measurement import Measurement, Usage
from underload.record.requests import Request
from underload.record.run import Check, Machine, Record
from underload.record.traffic import Traffic

__all__ = ["Check", "Machine", "Measurement", "Record", "Request", "Traffic", "Usage"]
