// What can be set: each setting's step, its name in a lab, and the values that its slider stops at.
"use strict";

{
  const upTo = (first, last, step = 1) =>
    Array.from({ length: (last - first) / step + 1 }, (_, index) => first + index * step);

  Simulator.STEPS = {
    connection: { mark: 1, title: "Connection" },
    loop: { mark: 2, title: "Event loop" },
    routing: { mark: 3, title: "Routing" },
    pool: { mark: 4, title: "Pool" },
    database: { mark: 5, title: "Database" },
  };

  // `zero` is what to call 0. A setting with no `stops` is a switch.
  Simulator.SETTINGS = {
    rate: {
      label: "Requests a second",
      lab: "load.rate",
      start: 100,
      stops: [1, 2, ...upTo(5, 50, 5), ...upTo(60, 200, 10), ...upTo(250, 1000, 50)],
    },
    timeout: {
      label: "Client’s timeout",
      unit: "s",
      lab: "load.timeout",
      start: 3,
      stops: [0.25, 0.5, 1, 2, 3, 5, 10],
    },
    limit_concurrency: {
      step: "connection",
      label: "--limit-concurrency",
      isCode: true,
      zero: "off",
      lab: "uvicorn.limit_concurrency",
      start: 0,
      stops: [0, ...upTo(5, 50, 5), 60, 80, 100, 150, 200, 300, 500],
    },
    workers: {
      step: "loop",
      label: "Workers",
      lab: "uvicorn.workers",
      start: 1,
      stops: upTo(1, 16),
    },
    blocking_ms: {
      step: "loop",
      label: "Blocking call",
      unit: "ms",
      zero: "none",
      lab: "app.blocking_ms",
      start: 0,
      stops: [0, 1, 2, ...upTo(5, 30, 5), 40, 50, 75, 100, 150, 200, 300, 400, 500],
    },
    in_thread: {
      step: "routing",
      label: "Run the blocking call in a thread",
      lab: "app.in_thread",
      start: false,
    },
    pool_size: {
      step: "pool",
      label: "pool_size",
      isCode: true,
      lab: "app.pool_size",
      start: 5,
      stops: upTo(1, 50),
    },
    max_overflow: {
      step: "pool",
      label: "max_overflow",
      isCode: true,
      lab: "app.max_overflow",
      start: 10,
      stops: upTo(0, 20),
    },
    pool_timeout: {
      step: "pool",
      label: "pool_timeout",
      isCode: true,
      unit: "s",
      lab: "app.pool_timeout",
      start: 30,
      stops: [0.05, 0.1, 0.2, 0.3, 0.5, 1, 2, 5, 10, 30],
    },
    query_ms: {
      step: "database",
      label: "Query time",
      unit: "ms",
      lab: "app.query_ms",
      start: 250,
      stops: [1, 2, 5, ...upTo(10, 50, 10), 75, ...upTo(100, 500, 50), 750, 1000],
    },
    max_connections: {
      step: "database",
      label: "max_connections",
      isCode: true,
      lab: "postgres.max_connections",
      start: 100,
      stops: [...upTo(20, 100, 10), 125, 150, 200, 300, 400, 500],
    },
    pgbouncer: {
      step: "database",
      label: "PgBouncer’s pool",
      zero: "off",
      lab: "pgbouncer.default_pool_size",
      start: 0,
      stops: upTo(0, 100, 5),
    },
  };

  const settingsFrom = (read) =>
    Object.fromEntries(
      Object.entries(Simulator.SETTINGS).map(([name, each]) => [name, read(each)]),
    );

  Simulator.START = settingsFrom((setting) => setting.start);

  // A lab leaves out what is switched off.
  Simulator.fromLab = (settings) => settingsFrom((setting) => settings[setting.lab] ?? 0);
}
