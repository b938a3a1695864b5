// The labs' failures, brought to this one route and to a steady rate.
"use strict";

Simulator.PRESETS = [
  { title: "The default pool", settings: {} },
  { title: "A quiet day", settings: { rate: 50, query_ms: 20 } },
  {
    title: "Twice the load",
    settings: { rate: 200, timeout: 0.5, pool_size: 10, max_overflow: 0, query_ms: 100 },
  },
  { title: "A blocked loop", settings: { rate: 20, blocking_ms: 100, query_ms: 2 } },
  {
    title: "Out of threads",
    settings: { rate: 120, blocking_ms: 500, in_thread: true, query_ms: 2 },
  },
  {
    title: "Too many connections",
    settings: { rate: 200, timeout: 10, workers: 4, pool_size: 20, query_ms: 500 },
  },
  {
    title: "PgBouncer",
    settings: {
      rate: 100,
      timeout: 10,
      workers: 12,
      pool_size: 20,
      max_overflow: 0,
      query_ms: 250,
      pgbouncer: 20,
    },
  },
];
