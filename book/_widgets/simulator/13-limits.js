// The things that there are only so many of: threads, pooled connections and PostgreSQL's slots.
"use strict";

// First come, first served: a worker's threads, and PgBouncer's server connections.
Simulator.Seats = class {
  inUse = 0;
  waiting = [];

  constructor(size) {
    this.size = size;
  }

  take(request, then) {
    if (this.inUse === this.size) {
      this.waiting.push({ request, then });
      return;
    }
    this.inUse++;
    then();
  }

  giveBack() {
    if (this.waiting.length) this.waiting.shift().then();
    else this.inUse--;
  }
};

// SQLAlchemy's QueuePool. It opens connections only when it must, and keeps `size` of them.
Simulator.Pool = class {
  opened = 1; // the application runs one query as it starts
  idle = 1;
  waiting = [];
  #clock;
  #size;
  #timeoutMs;

  constructor(clock, { pool_size, max_overflow, pool_timeout }) {
    this.#clock = clock;
    this.#size = pool_size;
    this.#timeoutMs = pool_timeout * 1000;
    this.ceiling = pool_size + max_overflow;
  }

  get inUse() {
    return this.opened - this.idle;
  }

  // Returns "idle", "timeout", or "new" for leave to open one.
  *checkOut(request) {
    if (!this.idle && this.opened < this.ceiling) {
      this.opened++;
      return "new";
    }
    const deadline = this.#clock.now + this.#timeoutMs;
    // A newcomer can take the connection before the waiter that was woken for it gets its turn.
    while (!this.idle) {
      if (!(yield (then) => this.#wait({ request, then }, deadline))) return "timeout";
    }
    this.idle--;
    return "idle";
  }

  // False if the pool is full, so that the connection must be closed.
  checkIn() {
    if (this.idle === this.#size) return false;
    this.idle++;
    this.waiting.shift()?.then(true);
    return true;
  }

  forgetOne() {
    this.opened--;
  }

  #wait(waiter, deadline) {
    this.waiting.push(waiter);
    this.#clock.after(Math.max(deadline - this.#clock.now, 0), () => {
      const place = this.waiting.indexOf(waiter);
      if (place >= 0) this.waiting.splice(place, 1)[0].then(false);
    });
  }
};

// PostgreSQL, with or without PgBouncer in transaction mode in front of it.
Simulator.Database = class {
  static KEPT_SLOTS = 4; // three for the superuser, and one that monitoring holds

  constructor({ max_connections, pgbouncer, workers }) {
    this.slots = max_connections - Simulator.Database.KEPT_SLOTS;
    this.connections = workers; // from the pools
    // When PostgreSQL refuses PgBouncer, the clients queue for the connections that it has.
    this.pooler = pgbouncer ? new Simulator.Seats(Math.min(pgbouncer, this.slots)) : null;
  }

  connect() {
    if (!this.pooler && this.connections >= this.slots) return false;
    this.connections++;
    return true;
  }

  disconnect() {
    this.connections--;
  }

  begin(request, then) {
    if (this.pooler) this.pooler.take(request, then);
    else then();
  }

  finish() {
    this.pooler?.giveBack();
  }
};
