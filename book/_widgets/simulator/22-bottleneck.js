// Name the bottleneck from a run's figures. Modelled runs and real ones go through the same rule.
"use strict";

{
  const { count, some, time } = Simulator.words;

  // Less waiting than this is no queue: a share of the request's own work, and a floor.
  const TRIVIAL_SHARE = 0.1;
  const TRIVIAL_MS = 15;

  const perSecond = (seats, ms) => `${count((seats * 1000) / ms)} a second`;
  const pooled = (s) => s.workers * (s.pool_size + s.max_overflow);
  const slots = (s) => s.max_connections - Simulator.Database.KEPT_SLOTS;
  const work = (s) => s.blocking_ms + s.query_ms;

  // Room enough in all, and still a queue: some workers get more than their share.
  function shortfall(s, seats, noun, ms) {
    const most = `${some(seats, noun)}, held ${time(ms)} each, can serve ${perSecond(seats, ms)}`;
    const isUneven = s.workers > 1 && (seats * 1000) / ms > s.rate * 1.05;
    return isUneven
      ? `${most}, but the busiest worker runs out of its own.`
      : `${most} at best, and ${count(s.rate)} arrive.`;
  }

  const KINDS = {
    none: {
      name: "None",
      lead: "No bottleneck.",
      why: (s) =>
        `A request’s own work takes ${time(work(s))}, and it hardly waits. Raise the load.`,
      chapter: () => ["start/meltdown", "See a real one fall over"],
    },
    slow: {
      name: "The work itself",
      lead: "The work itself is too slow.",
      why: (s) => `It takes ${time(work(s))}, and clients give up after ${time(s.timeout * 1000)}.`,
      chapter: () => ["database/slow-query", "A slow query"],
    },
    limit: {
      step: "connection",
      name: "Concurrency limit",
      lead: "The concurrency limit sheds load.",
      why: (s) =>
        `A worker takes ${some(s.limit_concurrency - 1, "request")} at a time, and answers the rest with 503.`,
      chapter: () => ["connection/load-shedding", "Load shedding"],
    },
    loop: {
      step: "loop",
      name: "Event loop",
      lead: "The event loop is the bottleneck.",
      why(s, { errors }) {
        const isBlocked = s.blocking_ms && !s.in_thread;
        if (!isBlocked && (errors.pool_timeout || errors.TooManyConnectionsError)) {
          return "It logs a traceback for each unhandled error, which costs more CPU than an answer.";
        }
        const ms = Simulator.CPU_MS + (isBlocked ? s.blocking_ms : 0);
        return `Each request holds it for ${time(ms)} while the rest wait, so ${some(s.workers, "worker")} can serve ${perSecond(s.workers, ms)} at best.`;
      },
      chapter: (s) =>
        s.blocking_ms && !s.in_thread
          ? ["loop/blocked-loop", "The blocked loop"]
          : ["loop/workers", "How many workers?"],
    },
    routing: {
      step: "routing",
      name: "Threads",
      lead: "The threads are the bottleneck.",
      why: (s) => shortfall(s, s.workers * Simulator.Worker.THREADS, "thread", s.blocking_ms),
      chapter: () => ["routing/thread-pool", "The thread pool"],
    },
    pool: {
      step: "pool",
      name: "Pool",
      lead: "The pool is the bottleneck.",
      why: (s) => shortfall(s, pooled(s), "connection", s.query_ms),
      chapter: () => ["pool/pool-size", "How big should the pool be?"],
    },
    pgbouncer: {
      step: "database",
      name: "PgBouncer",
      lead: "PgBouncer is the bottleneck.",
      why: (s) =>
        shortfall({ ...s, workers: 1 }, Math.min(s.pgbouncer, slots(s)), "connection", s.query_ms),
      chapter: () => ["database/scale-out", "Scaling out"],
    },
    refused: {
      step: "database",
      name: "max_connections",
      lead: "PostgreSQL refuses connections.",
      why: (s) =>
        `The pools may open ${s.workers} × (${s.pool_size} + ${s.max_overflow}) = ${count(pooled(s))}, and max_connections leaves them ${slots(s)}.`,
      chapter: () => ["pool/too-many-connections", "Too many connections"],
    },
  };

  function kindOf(settings, { steps_ms: steps, errors, pgbouncer_waiting }) {
    const isPoolerFull = pgbouncer_waiting >= 1;
    const waits = {
      loop: steps.loop + steps.connection,
      routing: settings.in_thread ? steps.routing : 0,
      // A full PgBouncer keeps the pools' connections waiting, so the queue backs up into them.
      pool: isPoolerFull ? 0 : steps.pool,
      pgbouncer: isPoolerFull ? steps.pool + Math.max(steps.database - settings.query_ms, 0) : 0,
    };
    const longest = Object.keys(waits).reduce((a, b) => (waits[b] > waits[a] ? b : a));
    const isQueue = waits[longest] > Math.max(TRIVIAL_SHARE * work(settings), TRIVIAL_MS);

    if (work(settings) >= settings.timeout * 1000) return "slow";
    // A blocked loop holds connections for longer, so its refusals are only a symptom.
    if (isQueue && longest === "loop") return "loop";
    if (errors.TooManyConnectionsError) return "refused";
    if (isQueue || errors.pool_timeout || errors.client_timeout) return longest;
    return errors.http_503 ? "limit" : "none";
  }

  Simulator.bottleneck = (settings, figures) => {
    const kind = kindOf(settings, figures);
    const { step, name, lead, why, chapter } = KINDS[kind];
    const [page, title] = chapter(settings);
    return { kind, step, name, lead, why: why(settings, figures), href: `../${page}.html`, title };
  };
}
