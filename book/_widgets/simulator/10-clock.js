// Simulated time, in milliseconds, and seeded chance. Files 10 to 16 are the model: no DOM.
//
// The model is JavaScript because Python is too slow here. The heaviest setting is some 200,000
// steps. At 3 µs each that is 0.6 s in CPython, and Brython is 50 times slower: 30 s for a slider.
"use strict";

const Simulator = {};

Simulator.Clock = class {
  now = 0;
  #heap = [];
  #scheduled = 0;

  after(ms, action) {
    const event = { at: this.now + ms, order: this.#scheduled++, action };
    const heap = this.#heap;
    let index = heap.length;
    while (index > 0 && this.#isSooner(event, heap[(index - 1) >> 1])) {
      heap[index] = heap[(index - 1) >> 1];
      index = (index - 1) >> 1;
    }
    heap[index] = event;
  }

  runUntil(moment) {
    while (this.#heap.length && this.#heap[0].at <= moment) {
      const event = this.#takeSoonest();
      this.now = event.at;
      event.action();
    }
    this.now = moment;
  }

  #takeSoonest() {
    const heap = this.#heap;
    const soonest = heap[0];
    const last = heap.pop();
    if (!heap.length) return soonest;
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && this.#isSooner(heap[child + 1], heap[child])) child++;
      if (!this.#isSooner(heap[child], last)) break;
      heap[index] = heap[child];
      index = child;
    }
    heap[index] = last;
    return soonest;
  }

  #isSooner(one, other) {
    return one.at < other.at || (one.at === other.at && one.order < other.order);
  }
};

// A linear congruential generator, so that one setting gives everyone the same result.
Simulator.seededRandom = (seed) => () => {
  seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
  return seed / 2 ** 32;
};
