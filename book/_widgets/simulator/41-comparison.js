// Sets the model's predictions beside the real runs that the page's cell embedded.
"use strict";

{
  const { element, mark, tick, words, bottleneck } = Simulator;
  const TOLERANCES = { goodput: 0.15, p50_ms: 0.25 };

  const root = document.getElementById("sim-real");
  const { cpu_ms: cpuMs, runs } = JSON.parse(root.dataset.measured);

  function compare(real) {
    const settings = Simulator.fromLab(real.settings);
    const { figures } = Simulator.simulate(settings, {
      seconds: real.settings["load.duration"],
      cpuMs,
    });
    const gap = (name) => figures[name] / real[name] - 1;
    const named = { real: bottleneck(settings, real), model: bottleneck(settings, figures) };
    const isClose = Object.entries(TOLERANCES).every(([name, most]) => Math.abs(gap(name)) <= most);
    return {
      real,
      settings,
      figures,
      gap,
      named,
      agrees: isClose && named.real.kind === named.model.kind,
    };
  }

  const pair = (heading, real, model, verdict) =>
    element(
      "td",
      { "data-heading": heading },
      element(
        "div",
        { class: "sim-measured" },
        element("span", {}, "real "),
        element("b", {}, ...real),
      ),
      element(
        "div",
        { class: "sim-predicted" },
        element("span", {}, "model "),
        element("b", {}, ...model),
      ),
      element("div", { class: "sim-gap" }, ...verdict),
    );

  function row({ real, settings, figures, gap, named, agrees }) {
    const figure = (heading, name, asText) => {
      const percent = Math.round(gap(name) * 100);
      const isClose = Math.abs(gap(name)) <= TOLERANCES[name];
      const signed = `${percent > 0 ? "+" : percent < 0 ? "−" : ""}${Math.abs(percent)}%`;
      return pair(
        heading,
        [asText(real[name])],
        [asText(figures[name])],
        [tick(isClose, "close:", "too far:"), ` ${signed}`],
      );
    };
    const name = ({ step, name }) => [step && mark(step), name];
    const isSame = named.real.kind === named.model.kind;
    const href = Simulator.link.write({ settings, goal: null });
    return element(
      "tr",
      { "data-run": real.name, "data-agrees": agrees },
      element(
        "th",
        { scope: "row" },
        element("a", { href }, real.title),
        element(
          "div",
          { class: "sim-gap" },
          `${settings.rate} a second, ${words.time(settings.query_ms)} query`,
        ),
        real.disturbance &&
          element("div", { class: "sim-gap" }, `Not to be trusted: ${real.disturbance}.`),
      ),
      figure("ok/s", "goodput", (value) => value.toFixed(1)),
      figure("p50", "p50_ms", words.time),
      pair("Bottleneck", name(named.real), name(named.model), [
        tick(isSame, "agreed:", "not agreed:"),
        isSame ? " same" : " different",
      ]),
    );
  }

  const compared = runs.map(compare);
  const agreeing = compared.filter(({ agrees }) => agrees).length;
  const percent = (name) => `${TOLERANCES[name] * 100}%`;
  const headings = ["Setting", "ok a second", "p50", "Bottleneck"];
  root.replaceChildren(
    element(
      "table",
      {},
      element(
        "caption",
        {},
        `On ${agreeing} of ${compared.length} settings the model is within ${percent("goodput")} on throughput and ${percent("p50_ms")} on p50, and names the same bottleneck`,
      ),
      element(
        "thead",
        {},
        element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text))),
      ),
      element("tbody", {}, ...compared.map(row)),
    ),
  );
}
