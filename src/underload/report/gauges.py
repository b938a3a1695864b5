"""What each gauge is called in a table or a chart, and the step that it watches."""

from typing import NamedTuple

from underload.report import words
from underload.steps import Step


class Gauge(NamedTuple):
    title: str
    step: Step
    unit: str = ""

    @property
    def in_sentence(self) -> str:
        return self.title if self.title.startswith("Pg") else self.title[0].lower() + self.title[1:]

    def reading(self, value: float) -> str:
        if self.unit:
            return words.duration(value * (1000 if self.unit == "s" else 1))
        return words.number(value)


_GAUGES = {
    "loop_lag_ms": Gauge("Loop lag", "loop", "ms"),
    "in_flight": Gauge("Requests in flight", "connection"),
    "threads_in_use": Gauge("Threads in use", "routing"),
    "threads_waiting": Gauge("Waiting for a thread", "routing"),
    "pool_in_use": Gauge("Pool connections in use", "pool"),
    "pool_waiting": Gauge("Waiting for the pool", "pool"),
    "oldest_checkout_s": Gauge("Oldest checkout", "pool", "s"),
    "server_connections": Gauge("Server connections", "database"),
    "server_active": Gauge("Active connections", "database"),
    "server_idle": Gauge("Idle connections", "database"),
    "server_idle_in_transaction": Gauge("Idle in transaction", "database"),
    "server_waiting_on_lock": Gauge("Waiting on a lock", "database"),
    "pgbouncer_clients": Gauge("PgBouncer clients", "database"),
    "pgbouncer_waiting": Gauge("Waiting in PgBouncer", "database"),
    "pgbouncer_servers": Gauge("PgBouncer servers", "database"),
}


def gauge(name: str) -> Gauge:
    return _GAUGES.get(name, Gauge(name, "other"))
