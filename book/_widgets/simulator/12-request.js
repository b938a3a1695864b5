// One request as its client sees it: how it ended, and where its time went.
"use strict";

Simulator.Request = class {
  cause = null; // of its failure
  endedAt = null;
  spent = { connection: 0, loop: 0, routing: 0, pool: 0, database: 0, other: 0 };
  #clock;
  #since;
  #step = "connection";
  #isRunning = false;

  // Until a worker accepts it, any worker's loop stands for the one that keeps it waiting.
  constructor(clock, loop) {
    this.#clock = clock;
    this.loop = loop;
    this.sentAt = this.#since = clock.now;
  }

  get hasEnded() {
    return this.endedAt !== null;
  }

  waitsAt(step) {
    this.#moveTo(step, false);
  }

  runsAt(step) {
    this.#moveTo(step, true);
  }

  // Only the first ending counts. The server goes on working for a client that has left.
  end(cause) {
    if (this.hasEnded) return;
    this.#account(this.#isRunning ? 0 : this.loop.stalledSince(this.#since));
    this.cause = cause;
    this.endedAt = this.#clock.now;
  }

  #moveTo(step, isRunning) {
    if (this.hasEnded) return;
    this.#account(this.#isRunning ? 0 : this.loop.delaySince(this.#since));
    this.#step = step;
    this.#isRunning = isRunning;
  }

  #account(loopMs) {
    this.spent.loop += loopMs;
    this.spent[this.#step] += this.#clock.now - this.#since - loopMs;
    this.#since = this.#clock.now;
  }
};
