// Python's replies, from a worker, so that the page never stops responding.

{
  const address = new URL(calculator.pythonFile, document.currentScript.src);
  const BROKEN = "The calculator could not run. Reload the page, or use underload budget.";

  calculator.startPython = () => {
    let worker, running, waiting;
    let broken = false;

    const next = () => {
      if (running || !waiting || !(worker || broken)) return;
      [running, waiting] = [waiting, null];
      if (broken) finish({ error: BROKEN, broken });
      else worker.postMessage(running.request);
    };
    const finish = (reply) => {
      const done = running;
      running = null;
      if (!waiting) done?.then(reply);
      next();
    };
    const fail = () => {
      broken = true;
      finish({ error: BROKEN, broken });
    };
    const start = () => {
      const source = new Blob([calculator.workerSource], { type: "text/javascript" });
      worker = new Worker(URL.createObjectURL(source));
      worker.onmessage = ({ data }) => finish(JSON.parse(data));
      worker.onerror = fail;
      next();
    };
    document.head.append(calculator.element("script", { src: address, load: start, error: fail }));

    // Only the latest request is answered.
    return {
      ask(request, then) {
        waiting = { request: JSON.stringify(request), then };
        next();
      },
      forget() {
        waiting = null;
        if (running) running.then = () => {};
      },
    };
  };
}
