// One worker's event loop. As in asyncio, a turn runs what was ready when the turn began, and
// whatever becomes ready meanwhile waits for the next.
//
// A task is a generator. It yields a number to keep the loop for that long, NEXT_TURN to go to the
// back, or a function to wait: that is given a callback, whose argument the `yield` returns.
"use strict";

Simulator.NEXT_TURN = Symbol("next turn");

Simulator.Loop = class {
  static STALL_MS = 50;

  #clock;
  #beforeTurn;
  #turn = [];
  #position = 0;
  #ready = [];
  #woken = [];
  #awakeSince = null;
  #busyMs = 0;
  #stalls = [];

  constructor(clock, beforeTurn) {
    this.#clock = clock;
    this.#beforeTurn = beforeTurn;
  }

  get isAsleep() {
    return this.#awakeSince === null;
  }

  get busyMs() {
    return this.#busyMs + this.#awakeMs;
  }

  get waiting() {
    return this.#turn.slice(this.#position + 1).concat(this.#ready, this.#woken);
  }

  start(request, steps) {
    this.#woken.push({ request, steps, reply: undefined });
  }

  wake() {
    if (!this.isAsleep) return;
    this.#awakeSince = this.#clock.now;
    this.#run();
  }

  // How much of a wait that ends now was a wait for this loop. The rule is the labs' own
  // (docs/measuring.md), so that the two can be compared: the tail since it slept, and any stall.
  delaySince(start) {
    return Math.min(this.#awakeMs, this.#clock.now - start) + this.#pastStallsSince(start);
  }

  // The same for a wait that was cut short, which has no tail.
  stalledSince(start) {
    const isStalled = this.#awakeMs > Simulator.Loop.STALL_MS;
    return isStalled ? this.delaySince(start) : this.#pastStallsSince(start);
  }

  get #awakeMs() {
    return this.isAsleep ? 0 : this.#clock.now - this.#awakeSince;
  }

  #pastStallsSince(start) {
    let total = 0;
    for (let i = this.#stalls.length - 1; i >= 0 && this.#stalls[i].end > start; i--) {
      total += this.#stalls[i].end - Math.max(this.#stalls[i].start, start);
    }
    return total;
  }

  #run = () => {
    while (this.#position < this.#turn.length || this.#beginTurn()) {
      const task = this.#turn[this.#position];
      const { value: wish, done } = task.steps.next(task.reply);
      if (typeof wish === "number") return this.#clock.after(wish, this.#run);
      this.#position++;
      if (wish === Simulator.NEXT_TURN) this.#ready.push(task);
      else if (!done) wish((reply) => this.#resume(task, reply));
    }
    this.#sleep();
  };

  #resume(task, reply) {
    task.reply = reply;
    this.#woken.push(task);
    this.wake();
  }

  #beginTurn() {
    this.#beforeTurn();
    this.#turn = this.#ready;
    while (this.#woken.length) this.#turn.push(this.#woken.shift());
    this.#ready = [];
    this.#position = 0;
    return this.#turn.length > 0;
  }

  #sleep() {
    if (this.#awakeMs > Simulator.Loop.STALL_MS) {
      this.#stalls.push({ start: this.#awakeSince, end: this.#clock.now });
    }
    this.#busyMs += this.#awakeMs;
    this.#awakeSince = null;
  }
};
