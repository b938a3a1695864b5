// Joins the form, Python and the answer, and keeps the budget in the page's address.

{
  const { element: h, draw, presets } = calculator;
  const root = document.querySelector("#calculator");
  const python = calculator.startPython();
  const form = calculator.makeForm(() => ask({ draft: form.draft() }, edited));
  let answer, remembering;

  const notice = h("p.calc-notice", { role: "alert" });
  const status = h("div.calc-status", { role: "status" });
  const report = h("div.calc-report");
  const ledger = h("div.calc-ledger");
  const file = h("code");
  const copied = h("span.calc-copied", { role: "status" });
  const button = (text, click) => h("button.calc-button", { type: "button", click }, text);
  const share = h(
    "div.calc-share",
    null,
    h("div.calc-actions", null, button("Copy link", copyLink), button("Download budget.toml", download), copied),
    h("details", null, h("summary", null, "Show the file"), h("div.calc-file", null, file)),
  );
  const examples = presets.map(({ title, answer }) =>
    h("button", { type: "button", click: () => choose(answer) }, title),
  );

  const fragment = ({ link }) => `#${new URLSearchParams(link)}`;

  function setBusy(busy) {
    root.setAttribute("aria-busy", busy);
    for (const each of share.querySelectorAll("button")) each.disabled = busy;
  }

  function ask(request, then) {
    setBusy(true);
    python.ask(request, then);
  }

  function show(reply) {
    setBusy(false);
    answer = reply.error ? null : reply;
    report.hidden = ledger.hidden = share.hidden = !answer;
    copied.textContent = "";
    presets.forEach((preset, at) => {
      examples[at].setAttribute("aria-pressed", !!answer && fragment(answer) === fragment(preset.answer));
    });
    if (!answer) {
      status.replaceChildren(draw.verdict("error", "No answer:", reply.error));
      return;
    }
    const [, headline, detail] = /^(.*?:) (.*)$/.exec(answer.verdict);
    status.replaceChildren(draw.verdict(answer.outcome, headline, detail));
    report.replaceChildren(...answer.gauges.map(draw.gauge), ...answer.findings.map(draw.finding));
    ledger.replaceChildren(...draw.ledger(answer));
    file.textContent = answer.toml;
  }

  function open(reply) {
    form.element.hidden = false;
    form.fill(reply);
    show(reply);
  }

  function remember() {
    notice.textContent = "";
    const address = fragment(answer);
    // Safari refuses more than 100 of these in 10 s, which a held arrow key would reach.
    clearTimeout(remembering);
    remembering = setTimeout(() => history.replaceState(null, "", address), 150);
  }

  function edited(reply) {
    form.mark(reply);
    show(reply);
    if (answer) remember();
  }

  function choose(preset) {
    python.forget();
    open(preset);
    remember();
  }

  function followAddress() {
    const text = location.hash.slice(1);
    if (!text || document.getElementById(text)) {
      if (!status.hasChildNodes()) open(presets[0].answer);
      return;
    }
    clearTimeout(remembering);
    notice.textContent = "";
    form.element.hidden = report.hidden = ledger.hidden = share.hidden = true;
    status.replaceChildren(draw.verdict("waiting", "One moment:", "working out the budget in this link."));
    ask({ link: [...new URLSearchParams(text)] }, (reply) => {
      if (reply.broken) return show(reply);
      open(reply.error ? presets[0].answer : reply);
      if (reply.error) notice.textContent = `This link is damaged, so the page shows an example instead. ${reply.error}`;
    });
  }

  async function copyLink() {
    history.replaceState(null, "", fragment(answer));
    try {
      await navigator.clipboard.writeText(location.href);
      copied.textContent = "Copied.";
    } catch {
      copied.textContent = "Copy it from the address bar.";
    }
  }

  function download() {
    const href = `data:application/toml;charset=utf-8,${encodeURIComponent(answer.toml)}`;
    h("a", { href, download: "budget.toml" }).click();
  }

  root.replaceChildren(
    h("div.calc-presets", { role: "group", "aria-label": "Examples" }, examples),
    notice,
    h("div.calc-columns", null, form.element, h("div.calc-answer", null, status, report, share)),
    ledger,
  );
  addEventListener("hashchange", followAddress);
  followAddress();
}
