// Draws an answer. Every figure, length and sentence in it is Python's.

{
  const { element: h } = calculator;
  const MARKS = { holds: "✓", fails: "✗", "too-small": "!", error: "?", waiting: "…" };

  function verdict(outcome, headline, detail) {
    return h(
      `div.calc-verdict.calc-${outcome}`,
      null,
      h("span.calc-mark", { "aria-hidden": "true" }, MARKS[outcome]),
      h("p", null, h("strong", null, headline), " ", detail),
    );
  }

  function bar({ title, wanted, over, margin, length, parts }) {
    const part = ({ name, step, length }) =>
      h(`span.calc-part.calc-step-${step}`, { style: `--part: ${length}`, title: name }, h("span", null, name));
    return h(
      over ? "div.calc-bar.calc-over" : "div.calc-bar",
      { style: `--length: ${length}` },
      h("p", null, `${title}: `, h("b", null, wanted), " ", h("span.calc-margin", null, over ? "✗ " : "✓ ", margin)),
      h("div.calc-track", { "aria-hidden": "true" }, h("div.calc-parts", null, parts.map(part))),
    );
  }

  function gauge({ title, available, limit, bars }) {
    return h(
      "div.calc-gauge",
      { style: `--limit: ${limit}` },
      h("h2", null, title),
      bars.map(bar),
      h("p.calc-limit", null, h("b", null, available), " available"),
    );
  }

  function finding([heading, paragraphs]) {
    // Python quotes an error's text, which is what a reader would search the logs for.
    const marked = (text) =>
      text.startsWith("Expect ") ? text.split(/("[^"]*")/).map((bit, at) => (at % 2 ? h("samp", null, bit) : bit)) : text;
    return h("div.calc-finding", null, h("h2", null, heading), paragraphs.map((text) => h("p", null, marked(text))));
  }

  function ledger({ ledger: groups, footnote }) {
    const line = ([working, ...figures]) =>
      h("tr", null, h("th", { scope: "row" }, working), figures.map((figure) => h("td", null, figure)));
    const group = ([heading, lines]) =>
      h("tbody", null, h("tr", null, h("th", { scope: "rowgroup", colspan: 3 }, heading)), lines.map(line));
    const columns = h("tr", null, h("td"), ["steady", "peak"].map((name) => h("th", { scope: "col" }, name)));
    return [
      h("h2", null, "The arithmetic"),
      h("table", null, h("thead", null, columns), groups.map(group)),
      h("p.calc-footnote", null, footnote),
    ];
  }

  calculator.draw = { verdict, gauge, finding, ledger };
}
