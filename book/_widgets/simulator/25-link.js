// The state as a URL's query, so that a setting or a goal can be sent on.
"use strict";

{
  const { SETTINGS, START, GOALS } = Simulator;

  // Returns the value, or throws what it should have been.
  function parse({ stops }, text) {
    if (!stops) {
      if (text === "true" || text === "false") return text === "true";
      throw new RangeError("true or false");
    }
    const value = /^\d+(\.\d+)?$/.test(text) ? Number(text) : NaN;
    const isWhole = stops.every(Number.isInteger);
    const isInRange = value >= stops[0] && value <= stops.at(-1);
    if (isInRange && (!isWhole || Number.isInteger(value))) return value;
    throw new RangeError(`a ${isWhole ? "whole " : ""}number from ${stops[0]} to ${stops.at(-1)}`);
  }

  const startOf = (goal) => ({ ...START, ...GOALS[goal]?.settings });

  Simulator.link = {
    write({ settings, goal }) {
      const start = startOf(goal);
      const changed = Object.entries(settings).filter(([name, value]) => value !== start[name]);
      const query = new URLSearchParams([...(goal ? [["goal", goal]] : []), ...changed]).toString();
      return query && `?${query}`;
    },

    // Names that are no setting are passed over, since other sites add their own to a link.
    read(query) {
      const given = new URLSearchParams(query);
      const problems = [];
      let goal = given.get("goal");
      if (goal !== null && !Object.hasOwn(GOALS, goal)) {
        problems.push(`goal must be one of ${Object.keys(GOALS).join(", ")}`);
        goal = null;
      }
      const settings = startOf(goal);
      for (const [name, setting] of Object.entries(SETTINGS)) {
        if (!given.has(name)) continue;
        try {
          const value = parse(setting, given.get(name));
          const isFixed = goal && !GOALS[goal].free.includes(name);
          if (isFixed && value !== settings[name]) problems.push(`the goal fixes ${name}`);
          else settings[name] = value;
        } catch (wanted) {
          problems.push(`${name} must be ${wanted.message}`);
        }
      }
      return { state: { settings, goal }, problems };
    },
  };
}
