"""Watch a running stack: PostgreSQL, PgBouncer, the probe and the machine."""
