// Numbers and settings as text.
"use strict";

Simulator.words = {
  count: (number) => Math.round(number).toLocaleString("en-GB"),

  time(ms) {
    if (ms >= 999.5) return `${(ms / 1000).toFixed(ms >= 9995 ? 0 : 2)}\u00a0s`;
    return `${ms.toFixed(ms < 9.95 ? 1 : 0)}\u00a0ms`;
  },

  some: (number, noun) => `${Simulator.words.count(number)} ${noun}${number === 1 ? "" : "s"}`,

  setting(name, value) {
    const { unit, zero } = Simulator.SETTINGS[name];
    if (value === 0 && zero) return zero;
    return [value.toLocaleString("en-GB"), unit].filter(Boolean).join(" ");
  },
};
