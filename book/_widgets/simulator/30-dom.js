// Make elements. Children that are strings stay text.
"use strict";

{
  const SVG_TAGS = ["svg", "path"];

  Simulator.element = (tag, attributes = {}, ...children) => {
    const node = SVG_TAGS.includes(tag)
      ? document.createElementNS("http://www.w3.org/2000/svg", tag)
      : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) {
      if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
      else if (value !== undefined) node.setAttribute(name, value);
    }
    node.append(...children.filter(Boolean));
    return node;
  };

  // A step's number in its colour.
  Simulator.mark = (step) =>
    Simulator.element(
      "span",
      { class: "sim-mark", "data-step": step },
      `${Simulator.STEPS[step].mark}`,
    );

  // Met or not, by shape and in words as well as by colour.
  Simulator.tick = (isMet, yes, no) =>
    Simulator.element(
      "b",
      { class: isMet ? "sim-good" : "sim-bad", role: "img", "aria-label": isMet ? yes : no },
      isMet ? "✓" : "✗",
    );
}
