// The controls. They edit a draft: the budget file's tables and keys, with each value as text.
// A blank field is a key left out, and Python says what it assumed for it.

{
  const { element: h, choices } = calculator;

  // A key that is not here is a real setting's name, and is shown as code.
  const LABELS = {
    replicas: "Replicas",
    workers: "Workers in each",
    max_replicas: "Autoscales up to",
    surge: "Surge in a deploy",
    via: "Connects via",
    driver: "Pool in each worker",
    max_in_use: "Most in use at once",
    rate: "Checkouts a second",
    hold_ms: "Each held for, ms",
    reserved: "Reserved slots",
    headroom: "Headroom",
    pairs: "User/database pairs",
    databases: "Databases",
  };
  const HINTS = {
    surge: "A count, or as in 25%",
    max_in_use: "In one worker",
    rate: "Over the whole service",
    reserved: "For superusers",
    headroom: "For migrations and psql",
  };
  const KEYBOARDS = { surge: "text", rate: "decimal", hold_ms: "decimal" };

  calculator.makeForm = (changed) => {
    const form = h("div.calc-form", { role: "group", "aria-label": "Your settings" });
    const unfolded = new WeakMap();
    let draft, assumed, fault;

    const find = (name) => form.querySelector(`[name="${name}"]`);

    function label(path, key) {
      return h("label", { for: `${path}.${key}` }, LABELS[key] ?? h("code", null, key));
    }

    function bind(table, path, key, control, after = () => {}) {
      control.id = control.name = `${path}.${key}`;
      control.value = table[key] ?? "";
      control.setAttribute("aria-describedby", `${control.id}.note`);
      control.addEventListener("input", () => {
        table[key] = control.value;
        after();
        changed();
      });
      return control;
    }

    function field(path, key, control, wide) {
      const note = h("small", { id: `${path}.${key}.note`, "data-hint": HINTS[key] ?? "" });
      return h(wide ? "div.calc-field.calc-wide" : "div.calc-field", null, label(path, key), control, note);
    }

    function number(table, path, key) {
      const step = (by) => {
        const [, count, unit] = /^\s*(-?\d+\.?\d*)(%?)\s*$/.exec(input.value || input.placeholder || "0") ?? [];
        if (count === undefined) return;
        input.value = `${Number((Number(count) + by).toFixed(6))}${unit}`;
        input.dispatchEvent(new Event("input"));
      };
      const keydown = (event) => {
        const by = { ArrowUp: 1, ArrowDown: -1 }[event.key];
        if (!by) return;
        event.preventDefault();
        step(by);
      };
      const inputmode = KEYBOARDS[key] ?? "numeric";
      const input = h("input", { type: "text", inputmode, autocomplete: "off", keydown });
      // Out of the tab order, since the arrow keys do the same.
      const button = (by, sign, verb) =>
        h("button", { type: "button", tabindex: -1, "aria-label": `${verb} ${key}`, click: () => step(by) }, sign);
      bind(table, path, key, input);
      return field(path, key, h("div.calc-number", null, button(-1, "−", "Lower"), input, button(1, "+", "Raise")));
    }

    function choice(table, path, key, after) {
      const blank = key !== "driver" && h("option", { value: "" });
      const select = h("select", null, blank, choices[key].map((each) => h("option", null, each)));
      return field(path, key, bind(table, path, key, select, after), true);
    }

    const fields = (table, path, keys) =>
      keys.map((key) => (key in choices ? choice : number)(table, path, key));

    function fold(title, table, path, keys) {
      const open = unfolded.get(table) ?? keys.some((key) => table[key]);
      const toggle = (event) => unfolded.set(table, event.target.open);
      const body = h("div.calc-fields", null, fields(table, path, keys));
      return h("details", { open, toggle }, h("summary", null, title), body);
    }

    // `edit` changes the draft's shape, and gives the name of the control to move to.
    function action(kind, text, name, edit, spoken) {
      const click = () => {
        const next = edit();
        draw();
        find(next).focus();
        changed();
      };
      return h(`button.calc-${kind}`, { type: "button", name, click, "aria-label": spoken }, text);
    }

    const newPool = () => ({ driver: choices.driver[0] });
    const via = () => (draft.pgbouncer ? ["via"] : []);

    function poolPart(service, servicePath, pool, index) {
      const path = `${servicePath}.pools.${index}`;
      const keepOwnSizes = () => {
        for (const key of Object.values(choices.sizes).flat()) {
          if (!choices.sizes[pool.driver].includes(key)) delete pool[key];
        }
        draw();
        find(`${path}.driver`).focus();
      };
      const remove = () => {
        service.pools.splice(index, 1);
        return `${servicePath}.add`;
      };
      return h(
        "div.calc-pool",
        { role: "group", "aria-label": `Pool ${index + 1}` },
        h("div.calc-fields", null, choice(pool, path, "driver", keepOwnSizes), fields(pool, path, choices.sizes[pool.driver])),
        service.pools.length > 1 && action("remove", "Remove", null, remove, `Remove pool ${index + 1}`),
        fold("Traffic and other limits", pool, path, ["rate", "hold_ms", "max_in_use", ...via()]),
      );
    }

    function serviceCard(service, index) {
      const path = `service.${index}`;
      const name = h("input.calc-name", { type: "text", "aria-label": "Service name", autocomplete: "off", spellcheck: "false" });
      const remove = () => {
        draft.service.splice(index, 1);
        return "add-service";
      };
      const addPool = () => `${path}.pools.${service.pools.push(newPool()) - 1}.driver`;
      return h(
        "div.calc-card.calc-step-pool",
        { role: "group", "aria-label": `Service ${index + 1}` },
        h(
          "div.calc-title",
          null,
          "Service",
          bind(service, path, "name", name),
          draft.service.length > 1 && action("remove", "Remove", null, remove, `Remove service ${index + 1}`),
        ),
        h("small", { id: `${path}.name.note`, "data-hint": "" }),
        h("div.calc-fields", null, fields(service, path, ["replicas", "workers", ...via()])),
        fold("Autoscaling and deploys", service, path, ["max_replicas", "surge"]),
        service.pools.map((pool, index) => poolPart(service, path, pool, index)),
        action("link", "Add a pool", `${path}.add`, addPool),
      );
    }

    function serverCard(title, path, keys, foldTitle, foldedKeys, remove) {
      return h(
        "div.calc-card.calc-step-database",
        { role: "group", "aria-label": title },
        h("div.calc-title", null, title, remove && action("remove", "Remove", null, remove, `Remove ${title}`)),
        h("div.calc-fields", null, fields(draft[path], path, keys)),
        fold(foldTitle, draft[path], path, foldedKeys),
      );
    }

    function addService() {
      const service = { pools: [newPool()], ...(draft.pgbouncer && { via: "pgbouncer" }) };
      return `service.${draft.service.push(service) - 1}.name`;
    }

    function addPgBouncer() {
      draft.pgbouncer = {};
      for (const service of draft.service) service.via = "pgbouncer";
      return "pgbouncer.pool_mode";
    }

    function removePgBouncer() {
      delete draft.pgbouncer;
      for (const table of draft.service.flatMap((service) => [service, ...service.pools])) delete table.via;
      return "add-pgbouncer";
    }

    function draw() {
      const cards = [
        draft.service.map(serviceCard),
        h(
          "div.calc-adds",
          null,
          action("add", "Add a service", "add-service", addService),
          !draft.pgbouncer && action("add", "Add PgBouncer", "add-pgbouncer", addPgBouncer),
        ),
        draft.pgbouncer &&
          serverCard(
            "PgBouncer",
            "pgbouncer",
            ["pool_mode", "default_pool_size", "max_client_conn"],
            "Reserve, replicas and databases",
            ["reserve_pool_size", "replicas", "pairs", "databases", "max_db_connections"],
            removePgBouncer,
          ),
        serverCard("PostgreSQL", "postgres", ["max_connections"], "Slots kept back", ["reserved", "headroom"]),
      ];
      form.replaceChildren(...cards.flat().filter(Boolean));
      annotate();
    }

    function annotate() {
      for (const control of form.querySelectorAll("input, select")) {
        const value = assumed[control.name];
        if (control.tagName === "INPUT") control.placeholder = value ?? "";
        else if (!control.options[0].value) control.options[0].text = value ? `${value} (assumed)` : "Default";
        const isWrong = control.name === fault?.field;
        control.setAttribute("aria-invalid", isWrong);
        const note = form.querySelector(`[id="${control.name}.note"]`);
        note.textContent = isWrong ? fault.problem : note.dataset.hint;
        note.classList.toggle("calc-problem", isWrong);
        const mark = control.closest(".calc-field")?.querySelector("label");
        mark?.classList.toggle("calc-assumed", value !== undefined && control.tagName === "INPUT");
        if (isWrong) control.closest("details")?.setAttribute("open", "");
      }
    }

    return {
      element: form,
      draft: () => draft,
      fill(answer) {
        [draft, assumed, fault] = [structuredClone(answer.draft), answer.assumed, null];
        draw();
      },
      mark(reply) {
        [assumed, fault] = reply.error ? [assumed, reply] : [reply.assumed, null];
        annotate();
      },
    };
  };
}
