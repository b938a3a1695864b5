// The run's figures and its bottleneck, for the eye and for a screen reader.
"use strict";

{
  const { element, words } = Simulator;
  const { count, time } = words;

  function failedShare({ sent, ok }) {
    const percent = (100 * (sent - ok)) / sent;
    if (percent > 0 && percent < 1) return "<1%";
    return percent > 99 && ok ? ">99%" : `${count(percent)}%`;
  }

  const FIGURES = {
    goodput: [
      "ok a second",
      ({ goodput }) => (goodput < 9.95 ? goodput.toFixed(1) : count(goodput)),
    ],
    p50: ["p50", (figures) => time(figures.p50_ms)],
    p99: ["p99", (figures) => time(figures.p99_ms)],
    failed: ["failed", failedShare],
  };

  const commonestFirst = (errors) => Object.entries(errors).sort((a, b) => b[1] - a[1]);

  Simulator.readout = () => {
    const figures = element("div", { class: "sim-figures" });
    const errors = element("p", { class: "sim-errors" });
    const verdict = element("p", { class: "sim-verdict" });
    return {
      figures,
      errors,
      verdict,
      show(run, { kind, step, lead, why, href, title }) {
        figures.replaceChildren(
          ...Object.entries(FIGURES).map(([name, [label, read]]) =>
            element("p", { "data-figure": name }, element("b", {}, read(run.figures)), ` ${label}`),
          ),
        );
        const causes = commonestFirst(run.figures.errors);
        figures.classList.toggle("sim-failing", causes.length > 0);
        errors.replaceChildren(
          ...causes.map(([cause, times]) =>
            element(
              "span",
              {},
              `${count(times)} × `,
              element("b", { class: "sim-code" }, cause),
              " ",
            ),
          ),
        );
        if (!causes.length) errors.append(`All ${count(run.figures.sent)} requests were answered.`);
        verdict.dataset.kind = kind;
        verdict.dataset.step = step ?? "other";
        verdict.replaceChildren(element("b", {}, lead), ` ${why} `, element("a", { href }, title));
      },
      spoken(run, { lead }) {
        const numbers = Object.values(FIGURES).map(
          ([label, read]) => `${label}: ${read(run.figures)}.`,
        );
        return [lead, ...numbers, errors.textContent.trim()].join(" ");
      },
    };
  };
}
