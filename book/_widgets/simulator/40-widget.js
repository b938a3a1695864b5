// Joins the controls to the model, and the model to the picture.
"use strict";

{
  const { element, link } = Simulator;
  const SETTLE_MS = 700;

  const root = document.getElementById("sim");
  const { state, problems } = link.read(location.search);

  const picture = Simulator.picture();
  const player = Simulator.player(picture.draw);
  const readout = Simulator.readout();
  const announcer = element("p", { class: "visually-hidden", role: "status" });
  const notice = element("p", { class: "sim-notice", role: "alert" });
  const copied = element("span", { role: "status" });
  let run, bottleneck, settling;

  const controls = Simulator.controls((name, value) => {
    change({ settings: { ...state.settings, [name]: value } });
    settling = setTimeout(settle, SETTLE_MS);
  });
  const chooser = Simulator.chooser((chosen) => {
    change(chosen);
    settle();
  });

  function show() {
    run = Simulator.simulate(state.settings);
    bottleneck = Simulator.bottleneck(state.settings, run.figures);
    controls.show(state);
    chooser.show(state, run);
    readout.show(run, bottleneck);
    picture.show(run, bottleneck);
    player.show(run);
  }

  function change(changes) {
    clearTimeout(settling);
    Object.assign(state, changes);
    notice.hidden = true;
    copied.textContent = "";
    show();
  }

  // What would be a nuisance at every notch of a slider waits until it rests.
  function settle() {
    history.replaceState(null, "", address());
    announcer.textContent = `${readout.spoken(run, bottleneck)} ${chooser.spoken()}`;
    player.replay();
  }

  const address = () => new URL(location.pathname + link.write(state), location.href).href;

  async function copyLink() {
    history.replaceState(null, "", address());
    try {
      await navigator.clipboard.writeText(address());
      copied.textContent = "Copied.";
    } catch {
      copied.textContent = "The browser would not copy it. The link is in the address bar.";
    }
  }

  notice.hidden = !problems.length;
  notice.textContent = `Part of this link was left out: ${problems.join("; ")}.`;
  const stage = element(
    "div",
    { class: "sim-stage" },
    element(
      "p",
      { class: "sim-label" },
      `A model, not a measurement: ${Simulator.SECONDS} simulated seconds`,
    ),
    readout.figures,
    picture.node,
    picture.key,
    player.node,
    element("div", { class: "sim-words" }, readout.errors, chooser.progress, readout.verdict),
  );
  const share = element(
    "button",
    { type: "button", onclick: copyLink },
    "Copy a link to this setting",
  );
  controls.node.append(element("p", { class: "sim-share" }, share, " ", copied));
  root.replaceChildren(
    notice,
    chooser.node,
    element("div", { class: "sim-bench" }, stage, controls.node),
    announcer,
  );
  show();
  chooser.revealChoice();

  // A control that takes the focus must not end up behind the picture, where that stays on top.
  new ResizeObserver(() => root.style.setProperty("--stage", `${stage.offsetHeight}px`)).observe(
    stage,
  );

  const firstSight = new IntersectionObserver(([{ isIntersecting }]) => {
    if (!isIntersecting) return;
    firstSight.disconnect();
    player.replay();
  });
  firstSight.observe(player.node);
}
