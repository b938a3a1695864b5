// The whole service: a listening socket, the workers behind it, and one database.
"use strict";

{
  // Sleeping workers race for a new connection, and not fairly: on Linux, one of them won about
  // this many times as often as each of the others.
  const FAVOURITE = 3;

  Simulator.Service = class {
    requests = [];
    backlog = [];
    passed = { connection: 0, loop: 0, routing: 0, pool: 0 }; // how many have left each step
    #random;

    constructor(clock, settings, cpuMs, seed) {
      this.clock = clock;
      this.settings = settings;
      this.#random = Simulator.seededRandom(seed);
      this.database = new Simulator.Database(settings);
      const { database, backlog, passed } = this;
      this.workers = Array.from(
        { length: settings.workers },
        () => new Simulator.Worker({ clock, settings, database, backlog, cpuMs, passed }),
      );
    }

    receive() {
      const request = new Simulator.Request(this.clock, this.workers[0].loop);
      this.requests.push(request);
      this.backlog.push({ request });
      this.clock.after(this.settings.timeout * 1000, () => request.end("client_timeout"));
      this.#winner()?.loop.wake();
    }

    #winner() {
      let winner = null;
      let total = 0;
      for (const worker of this.workers) {
        const luck = worker === this.workers[0] ? FAVOURITE : 1;
        if (worker.loop.isAsleep && this.#random() * (total += luck) < luck) winner = worker;
      }
      return winner;
    }

    // For each step: who waits there, and how much of each worker's share is in use.
    snapshot() {
      const { workers, database } = this;
      const { pooler } = database;
      const step = (queues, used) => {
        let waiting = 0;
        let abandoned = 0;
        for (const queue of queues) {
          waiting += queue.length;
          for (const { request } of queue) abandoned += request.hasEnded;
        }
        return { waiting, abandoned, used };
      };
      const each = (read) => workers.map(read);
      return {
        connection: step(
          [this.backlog],
          each((worker) => worker.open),
        ),
        loop: step(
          each(({ loop }) => loop.waiting),
          each(({ loop }) => loop.busyMs),
        ),
        routing: step(
          each(({ threads }) => threads.waiting),
          each(({ threads }) => threads.inUse),
        ),
        pool: step(
          each(({ pool }) => pool.waiting),
          each(({ pool }) => pool.inUse),
        ),
        database: step([pooler?.waiting ?? []], [pooler?.inUse ?? database.connections]),
        passed: { ...this.passed },
      };
    }

    // The most that `used` can be. A loop's is a running total of busy time, so it has none.
    get limits() {
      const [worker] = this.workers;
      return {
        connection: this.settings.limit_concurrency,
        routing: worker.threads.size,
        pool: worker.pool.ceiling,
        database: this.database.pooler?.size ?? this.database.slots,
      };
    }
  };
}
