// Send a load at the modelled service, and work out the figures as the labs define them.
"use strict";

{
  Simulator.SECONDS = 10;
  Simulator.CPU_MS = 1.5; // for one request; the comparison measures its own
  Simulator.FRAME_MS = 50;

  const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

  function figuresOf(requests, frames, seconds) {
    const waits = Float64Array.from(requests, (each) => each.endedAt - each.sentAt).sort();
    const percentile = (percent) => waits[Math.ceil((waits.length * percent) / 100) - 1];
    const served = requests.filter((request) => request.cause === null);
    const errors = {};
    for (const { cause } of requests) if (cause) errors[cause] = (errors[cause] ?? 0) + 1;
    const meanAt = (step) => [step, mean(requests.map((request) => request.spent[step]))];
    return {
      sent: requests.length,
      ok: served.length,
      errors,
      p50_ms: percentile(50),
      p99_ms: percentile(99),
      goodput: served.filter((request) => request.endedAt <= seconds * 1000).length / seconds,
      steps_ms: Object.fromEntries(Object.keys(requests[0].spent).map(meanAt)),
      pgbouncer_waiting: mean(frames.map((frame) => frame.database.waiting)),
    };
  }

  Simulator.simulate = (settings, options = {}) => {
    const { seconds = Simulator.SECONDS, cpuMs = Simulator.CPU_MS, seed = 1 } = options;
    const clock = new Simulator.Clock();
    const service = new Simulator.Service(clock, settings, cpuMs, seed);
    const { requests, limits } = service;

    const send = () => {
      service.receive();
      if (requests.length < settings.rate * seconds) clock.after(1000 / settings.rate, send);
    };
    clock.after(0, send);

    const frames = [];
    for (let ms = 0; ms <= seconds * 1000; ms += Simulator.FRAME_MS) {
      clock.runUntil(ms);
      frames.push(service.snapshot());
    }
    clock.runUntil((seconds + settings.timeout) * 1000); // by then every client has its ending
    return { settings, limits, requests, frames, figures: figuresOf(requests, frames, seconds) };
  };
}
