// The sliders, grouped by the step that each belongs to.
"use strict";

{
  const { element, mark, words, SETTINGS, STEPS } = Simulator;

  function slider(name, { label, isCode, stops }, onInput) {
    const id = `sim-${name}`;
    const input = element("input", {
      id,
      type: "range",
      min: 0,
      max: stops.length - 1,
      oninput: () => onInput(name, stops[input.value]),
    });
    const shown = element("span", { class: "sim-value", "aria-hidden": true });
    const caption = element("label", { for: id, class: isCode && "sim-code" }, label);
    return {
      input,
      node: element("div", { class: "sim-slider" }, caption, shown, input),
      show(value) {
        // A link may hold a value between two stops.
        input.value = stops.findIndex((stop) => stop >= value);
        input.style.setProperty("--filled", input.value / input.max);
        shown.textContent = words.setting(name, value);
        input.setAttribute("aria-valuetext", shown.textContent);
      },
    };
  }

  function toggle(name, { label }, onInput) {
    const input = element("input", {
      id: `sim-${name}`,
      type: "checkbox",
      oninput: () => onInput(name, input.checked),
    });
    return {
      input,
      node: element("label", { class: "sim-toggle" }, input, label),
      show: (value) => (input.checked = value),
    };
  }

  Simulator.controls = (onInput) => {
    const controls = Object.entries(SETTINGS).map(([name, setting]) => ({
      name,
      step: setting.step,
      ...(setting.stops ? slider : toggle)(name, setting, onInput),
    }));
    const group = (step) =>
      element(
        "fieldset",
        { "data-step": step },
        element("legend", {}, step && mark(step), step ? STEPS[step].title : "Clients"),
        ...controls.filter((control) => control.step === step).map((control) => control.node),
      );
    return {
      node: element(
        "div",
        { class: "sim-controls" },
        ...[undefined, ...Object.keys(STEPS)].map(group),
      ),
      show({ settings, goal }) {
        for (const { name, input, show } of controls) {
          show(settings[name]);
          input.disabled = goal !== null && !Simulator.GOALS[goal].free.includes(name);
        }
      },
    };
  };
}
