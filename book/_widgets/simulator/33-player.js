// Plays the simulated seconds, over a strip that shows how the requests ended in each.
"use strict";

{
  const { element, SECONDS, FRAME_MS } = Simulator;
  const LAST = (SECONDS * 1000) / FRAME_MS;
  const SPEED = 2.5;
  const BARS = 40;
  const ICONS = { Play: "M3 1l8 5-8 5z", Pause: "M2 1h3v10H2zM7 1h3v10H7z" };

  // Right answers rise from the middle line, and failures hang from it.
  function bars({ requests }) {
    const [ok, failed] = [Array(BARS).fill(0), Array(BARS).fill(0)];
    for (const { cause, endedAt } of requests) {
      const bar = Math.floor((endedAt / 1000 / SECONDS) * BARS);
      if (bar < BARS) (cause ? failed : ok)[bar]++;
    }
    const most = Math.max(requests.length / BARS, ...ok, ...failed);
    const path = (counts, way) =>
      counts.map((n, bar) => `M${bar + 0.5} 0v${(way * n) / most}`).join("");
    return [path(ok, -1), path(failed, 1)];
  }

  Simulator.player = (draw) => {
    const prefersStill = matchMedia("(prefers-reduced-motion: reduce)");
    let index = LAST;
    let animation = null;

    const icon = element("path");
    const button = element(
      "button",
      { type: "button", onclick: () => (animation === null ? play(index % LAST) : stopAt(index)) },
      element("svg", { viewBox: "0 0 12 12", "aria-hidden": true }, icon),
    );
    const [ok, failed] = ["ok", "failed"].map((name) => element("path", { class: `sim-${name}` }));
    const scrubber = element("input", {
      type: "range",
      min: 0,
      max: LAST,
      step: 1,
      "aria-label": "Simulated time",
      oninput: () => stopAt(Number(scrubber.value)),
    });
    const clock = element("span", { class: "sim-clock", "aria-hidden": true });
    const strip = element(
      "div",
      { class: "sim-strip" },
      element(
        "svg",
        { viewBox: `0 -1 ${BARS} 2`, preserveAspectRatio: "none", "aria-hidden": true },
        ok,
        failed,
      ),
      scrubber,
    );
    const sides = element(
      "span",
      { class: "sim-sides", "aria-hidden": true },
      element("span", {}, "ok"),
      element("span", {}, "failed"),
    );

    function goTo(frame) {
      scrubber.value = index = frame;
      strip.style.setProperty("--played", index / LAST);
      clock.textContent = `${((index * FRAME_MS) / 1000).toFixed(1)} s`;
      scrubber.setAttribute("aria-valuetext", clock.textContent);
      draw(index);
    }

    function offer(action) {
      button.setAttribute("aria-label", action);
      icon.setAttribute("d", ICONS[action]);
    }

    function stopAt(frame) {
      cancelAnimationFrame(animation);
      animation = null;
      offer("Play");
      goTo(frame);
    }

    function play(first) {
      stopAt(first);
      offer("Pause");
      const began = performance.now();
      const advance = () => {
        const frame = first + Math.floor(((performance.now() - began) * SPEED) / FRAME_MS);
        if (frame >= LAST) return stopAt(LAST);
        if (frame !== index) goTo(frame);
        animation = requestAnimationFrame(advance);
      };
      advance();
    }

    return {
      node: element("div", { class: "sim-player" }, button, sides, strip, clock),
      show(run) {
        const [rising, hanging] = bars(run);
        ok.setAttribute("d", rising);
        failed.setAttribute("d", hanging);
        stopAt(LAST);
      },
      // Unasked, so never for a reader who prefers no motion or is using these controls.
      replay() {
        const isInUse = [button, scrubber].includes(document.activeElement);
        if (!prefersStill.matches && !isInUse) play(0);
      },
    };
  };
}
