// A uvicorn worker that serves labs/rigs/simulator/app.py, turn by turn of its loop.
"use strict";

{
  const { NEXT_TURN } = Simulator;
  const NETWORK_MS = 0.2;
  const CONNECTING_TRIPS = 4;

  // In units of the CPU time of one plain request, which the first five add up to.
  const COST = {
    accept: 0.15,
    parse: 0.1,
    route: 0.2,
    trip: 0.12, // three times: BEGIN, the query, ROLLBACK
    answer: 0.19,
    connect: 0.4,
    traceback: 2,
    backend: 3, // PostgreSQL's, to start a process
  };

  Simulator.Worker = class {
    static THREADS = 40; // anyio's default limit

    open = 0; // requests accepted and not yet finished
    threads = new Simulator.Seats(Simulator.Worker.THREADS);

    constructor({ clock, settings, database, backlog, cpuMs, passed }) {
      Object.assign(this, { clock, settings, database, cpuMs, passed });
      this.pool = new Simulator.Pool(clock, settings);
      // Whichever worker looks first accepts every connection that is waiting.
      this.loop = new Simulator.Loop(clock, () => {
        while (backlog.length) {
          const { request } = backlog.shift();
          request.loop = this.loop;
          this.loop.start(request, this.#serve(request));
        }
      });
    }

    *#serve(request) {
      this.passed.connection++;
      yield NEXT_TURN; // asyncio makes the transport,
      yield this.#compute(request, "connection", COST.accept);
      request.waitsAt("connection");
      yield NEXT_TURN; // starts to watch the socket,
      this.open++;
      yield NEXT_TURN; // and reads it
      const limit = this.settings.limit_concurrency;
      const isOverLimit = limit > 0 && this.open >= limit; // uvicorn counts the newcomer too
      yield this.#compute(request, "connection", COST.parse);
      request.waitsAt("connection");
      yield NEXT_TURN;
      const cause = isOverLimit ? "http_503" : yield* this.#handle(request);
      yield this.#compute(request, isOverLimit ? "connection" : "database", COST.answer);
      request.end(cause);
      this.open--;
      if (cause && !isOverLimit) yield COST.traceback * this.cpuMs;
    }

    // Returns the cause of failure, or null.
    *#handle(request) {
      this.passed.loop++;
      yield this.#compute(request, "routing", COST.route);
      yield* this.#block(request);
      this.passed.routing++;

      request.waitsAt("pool");
      const connection = yield* this.pool.checkOut(request);
      if (connection === "timeout") return "pool_timeout";
      if (connection === "new" && !(yield* this.#connect(request))) {
        this.pool.forgetOne();
        return "TooManyConnectionsError";
      }
      this.passed.pool++;

      yield* this.#query(request, connection === "new");
      if (!this.pool.checkIn()) {
        this.database.disconnect();
        yield* this.#trip(request, "database", this.#reply(0));
        this.pool.forgetOne();
      }
      yield NEXT_TURN; // that task's result passes through asyncio.shield
      yield NEXT_TURN;
      return null;
    }

    *#block(request) {
      const { blocking_ms, in_thread } = this.settings;
      if (in_thread) {
        request.waitsAt("routing");
        yield (then) => this.threads.take(request, then);
        request.runsAt("other");
        yield (then) =>
          this.clock.after(blocking_ms, () => {
            request.waitsAt("other");
            then();
          });
        yield NEXT_TURN;
        this.threads.giveBack();
      } else if (blocking_ms) {
        request.runsAt("other");
        yield blocking_ms;
      }
    }

    *#connect(request) {
      const backendMs = this.database.pooler ? 0 : COST.backend * this.cpuMs;
      yield this.#compute(request, "pool", COST.connect);
      for (let trip = 1; trip < CONNECTING_TRIPS; trip++) {
        yield* this.#trip(request, "pool", this.#reply(0));
      }
      const isLetIn = this.database.connect();
      yield* this.#trip(request, "pool", this.#reply(backendMs));
      return isLetIn;
    }

    *#query(request, mustPrepare) {
      const { database } = this;
      yield* this.#trip(request, "database", (then) =>
        database.begin(request, () => this.#reply(0)(then)),
      );
      if (mustPrepare) yield* this.#trip(request, "database", this.#reply(this.cpuMs));
      yield* this.#trip(request, "database", this.#reply(this.settings.query_ms));
      yield NEXT_TURN; // SQLAlchemy rolls back and checks in from a task of its own
      yield* this.#trip(request, "database", (then) =>
        this.#reply(0)(() => {
          database.finish();
          then();
        }),
      );
    }

    // Each trip to the server takes two turns: one reads the reply, and the next resumes the task.
    *#trip(request, step, send) {
      yield this.#compute(request, step, COST.trip);
      request.waitsAt(step);
      yield send;
      yield NEXT_TURN;
    }

    #reply(ms) {
      return (then) => this.clock.after(ms + NETWORK_MS, then);
    }

    #compute(request, step, cost) {
      request.runsAt(step);
      return cost * this.cpuMs;
    }
  };
}
