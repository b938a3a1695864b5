// Small puzzles: where each starts, what may be changed, and what must then be true.
"use strict";

{
  const { count, time } = Simulator.words;

  const nothingFails = { text: "no errors", isMet: ({ sent, ok }) => sent === ok };
  const p99Under = (ms) => ({ text: `p99 under ${time(ms)}`, isMet: (f) => f.p99_ms < ms });
  const serves = (rate) => ({
    text: `${count(rate)}+ ok a second`,
    isMet: (f) => f.goodput >= rate,
  });
  const atMost = (most, noun, read) => ({
    text: `at most ${most} ${noun}`,
    isMet: (_, settings) => read(settings) <= most,
  });

  Simulator.GOALS = {
    size: {
      title: "Size the pool",
      task: "100 requests arrive each second, and each needs a connection for 250 ms. Work out the pool that they need before you move anything.",
      settings: {},
      free: ["pool_size", "max_overflow"],
      targets: [p99Under(400), atMost(30, "connections", (s) => s.pool_size + s.max_overflow)],
      lesson:
        "That is Little’s law: 100 a second × 0.25 s = 25 connections in use, and a few to spare.",
    },
    unblock: {
      title: "Unblock the loop",
      task: "The handler calls a synchronous client that takes 400 ms. You cannot replace it today, and there is memory for three workers.",
      settings: { rate: 120, blocking_ms: 400, query_ms: 10 },
      free: ["workers", "in_thread"],
      targets: [p99Under(600), atMost(3, "workers", (s) => s.workers)],
      lesson:
        "A thread frees the loop, but 120 a second × 0.4 s needs 48 threads, and a worker has 40.",
    },
    fit: {
      title: "Stop the refusals",
      task: "Four workers with a pool of 20 should fit in 100 connections, yet PostgreSQL turns requests away. You cannot restart it.",
      settings: { rate: 250, timeout: 10, workers: 4, pool_size: 20, query_ms: 500 },
      free: ["pool_size", "max_overflow"],
      targets: [
        { text: "no refusals", isMet: (f) => !f.errors.TooManyConnectionsError },
        serves(140),
      ],
      lesson:
        "4 × (pool_size + max_overflow) now fits. The surplus has not gone: it waits in the pools.",
    },
    share: {
      title: "Serve sixteen workers",
      task: "Only 80 queries run at a time, but sixteen pools each keep the most that they ever needed. Another team owns the pools.",
      settings: { rate: 400, workers: 16, pool_size: 20, max_overflow: 0, query_ms: 200 },
      free: ["pgbouncer", "pool_timeout", "limit_concurrency"],
      targets: [nothingFails, p99Under(500)],
      lesson:
        "PgBouncer lends a server connection for one transaction, so an idle pool costs PostgreSQL nothing.",
    },
    shed: {
      title: "Survive twice the load",
      task: "The pool can serve 100 a second, 200 arrive, and almost nobody gets an answer. You cannot add capacity.",
      settings: { rate: 200, timeout: 0.5, pool_size: 10, max_overflow: 0, query_ms: 100 },
      free: ["limit_concurrency", "pool_timeout"],
      targets: [serves(85)],
      lesson:
        "Half must fail either way. Refused early, they no longer spoil the other half’s answers.",
    },
  };
}
