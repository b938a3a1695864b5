// The buttons that load a preset or set a goal, and how the goal stands.
"use strict";

{
  const { element, tick, PRESETS, GOALS, START } = Simulator;

  const row = (id, title, buttons) =>
    element(
      "div",
      { class: "sim-choices", role: "group", "aria-labelledby": id },
      element("span", { id }, title),
      element("div", {}, ...buttons),
    );

  Simulator.chooser = (choose) => {
    const choice = ({ title, settings }, goal) => {
      const state = { settings: { ...START, ...settings }, goal };
      const button = element("button", { type: "button" }, title);
      button.addEventListener("click", () => {
        const isLeaving = goal && button.getAttribute("aria-pressed") === "true";
        choose(isLeaving ? { goal: null } : state);
      });
      return { state, button };
    };
    const presets = PRESETS.map((preset) => choice(preset, null));
    const goals = Object.entries(GOALS).map(([name, goal]) => choice(goal, name));
    const task = element("p", { class: "sim-task" });
    const progress = element("div", { class: "sim-progress" });
    const leave = element("button", { type: "button" }, "Leave the goal");
    leave.addEventListener("click", () => {
      goals.find(({ button }) => button.getAttribute("aria-pressed") === "true").button.focus();
      choose({ goal: null });
    });
    let spoken = "";

    function showGoal(name, { figures, settings }) {
      const { targets, lesson } = GOALS[name];
      const met = targets.map((target) => target.isMet(figures, settings));
      const isReached = met.every(Boolean);
      task.replaceChildren(GOALS[name].task, " Some settings are locked. ", leave);
      progress.dataset.reached = isReached;
      progress.replaceChildren(
        element(
          "p",
          {},
          element("b", {}, isReached ? "Reached:" : "Goal:"),
          ...targets.map(({ text }, i) =>
            element("span", {}, " ", tick(met[i], "met:", "not met:"), ` ${text}`),
          ),
        ),
        element("p", { class: "sim-lesson" }, lesson),
      );
      if (isReached)
        goals.find(({ state }) => state.goal === name).button.classList.add("sim-reached");
      const missing = targets.filter((_, i) => !met[i]).map(({ text }) => text);
      return isReached ? `Goal reached. ${lesson}` : `Still to reach: ${missing.join(", ")}.`;
    }

    return {
      node: element(
        "div",
        { class: "sim-chooser" },
        row(
          "sim-presets",
          "Presets",
          presets.map(({ button }) => button),
        ),
        row(
          "sim-goals",
          "Goals",
          goals.map(({ button }) => button),
        ),
        task,
      ),
      progress,
      show(state, run) {
        const query = Simulator.link.write(state);
        for (const each of presets) {
          each.button.setAttribute("aria-pressed", Simulator.link.write(each.state) === query);
        }
        for (const each of goals)
          each.button.setAttribute("aria-pressed", each.state.goal === state.goal);
        task.hidden = progress.hidden = !state.goal;
        spoken = state.goal ? showGoal(state.goal, run) : "";
      },
      spoken: () => spoken,
      // On a phone the rows scroll sideways.
      revealChoice() {
        const chosen = this.node.querySelector("[aria-pressed=true]");
        if (chosen)
          chosen.parentNode.scrollLeft = chosen.offsetLeft - chosen.parentNode.offsetLeft - 40;
      },
    };
  };
}
