// The five queues at one moment: a dot for those who wait, and a gauge for what they wait for.
"use strict";

{
  const { element, mark, words, STEPS, FRAME_MS } = Simulator;
  const { count } = words;
  const ACROSS = 10;
  const ROWS = 8;
  const DOT_WORTHS = [1, 2, 5, 10, 20, 25, 50, 100, 200];
  const BUSY_FRAMES = 10; // a loop's gauge is its busy share of this many

  const sum = (values) => values.reduce((total, value) => total + value, 0);

  function dots(first, end) {
    let path = "";
    for (let n = first; n < end; n++) {
      path += `M${(n % ACROSS) + 0.5} ${ROWS - 0.5 - Math.floor(n / ACROSS)}h0`;
    }
    return path;
  }

  // Each worker's share of its limit, from 0 to 1, and the whole as an amount and its noun.
  function usage(step, { frames, limits, settings }, index) {
    const { used } = frames[index][step];
    if (step === "loop") {
      const before = frames[Math.max(index - BUSY_FRAMES, 0)].loop.used;
      const shares = used.map((ms, worker) => (ms - before[worker]) / (BUSY_FRAMES * FRAME_MS));
      return { shares, amount: `${count((100 * sum(shares)) / shares.length)}%`, noun: "busy" };
    }
    const limit = limits[step];
    const noun = {
      connection: "open",
      routing: "threads",
      pool: "in use",
      database: settings.pgbouncer ? "PgBouncer" : "slots",
    }[step];
    return {
      shares: used.map((each) => (limit ? Math.min(each / limit, 1) : 0)),
      amount: count(sum(used)) + (limit ? `/${count(limit * used.length)}` : ""),
      noun,
    };
  }

  function column(step) {
    const [room, peak, waiting, abandoned] = ["room", "peak", "waiting", "abandoned"].map((name) =>
      element("path", { class: `sim-dots-${name}` }),
    );
    room.setAttribute("d", dots(0, ACROSS * ROWS));
    const queue = element("b");
    const gauge = element("div", { class: "sim-gauge" });
    const [amount, noun] = [element("b"), element("span")];
    const node = element(
      "div",
      { class: "sim-column", "data-step": step },
      element("div", { class: "sim-queue" }, queue, element("span", {}, " waiting")),
      element("svg", { viewBox: `0 0 ${ACROSS} ${ROWS}` }, room, peak, waiting, abandoned),
      element("div", { class: "sim-path" }, mark(step)),
      element("div", { class: "sim-name" }, STEPS[step].title),
      gauge,
      element("div", { class: "sim-usage" }, amount, " ", noun),
    );
    return {
      node,
      draw(run, index, worth, longest) {
        const frame = run.frames[index];
        const inDots = (requests) => Math.ceil(requests / worth);
        const [all, gone] = [inDots(frame[step].waiting), inDots(frame[step].abandoned)];
        peak.setAttribute("d", dots(all, Math.floor(longest / worth)));
        waiting.setAttribute("d", dots(0, all));
        abandoned.setAttribute("d", dots(0, gone));
        queue.textContent = count(frame[step].waiting);
        node.classList.toggle("sim-empty", !frame[step].waiting);
        // The dashes to the next step move as fast as requests leave this one.
        node.style.setProperty("--passed", (frame.passed[step] ?? 0) / run.settings.rate);

        const use = usage(step, run, index);
        gauge.replaceChildren(
          ...use.shares.map((share) => element("i", { style: `--used:${share}` })),
        );
        amount.textContent = use.amount;
        noun.textContent = use.noun;
      },
    };
  }

  Simulator.picture = () => {
    const steps = Object.keys(STEPS);
    const columns = steps.map(column);
    const node = element(
      "div",
      { class: "sim-picture", role: "img" },
      ...columns.map((c) => c.node),
    );
    const worthText = element("span");
    const key = element(
      "p",
      { class: "sim-key", "aria-hidden": true },
      element("span", {}, "● = ", worthText),
      element("span", {}, "○ = their clients have left"),
      element("span", {}, "One gauge a worker"),
    );
    let run, longest, worth;
    return {
      node,
      key,
      show(newRun, bottleneck) {
        run = newRun;
        longest = steps.map((step) => Math.max(...run.frames.map((frame) => frame[step].waiting)));
        worth = DOT_WORTHS.find((each) => each * ACROSS * ROWS >= Math.max(...longest));
        worthText.textContent = words.some(worth, "request");
        columns.forEach(({ node }, i) =>
          node.classList.toggle("sim-worst", steps[i] === bottleneck.step),
        );
        const queues = steps.map((step, i) => `${STEPS[step].title} ${count(longest[i])}`);
        node.setAttribute("aria-label", `The longest queue at each step: ${queues.join(", ")}.`);
      },
      draw: (index) => columns.forEach((each, i) => each.draw(run, index, worth, longest[i])),
    };
  };
}
