// Runs in a worker, after Brython and `modules`: answers each request with what Python replies.

__BRYTHON__.loadBrythonPackage(modules);
__BRYTHON__.runPythonSource(`
from browser import self as worker
from javascript import JSON
from underload.capacity.calculator.reply import reply

worker.reply = lambda request: JSON.stringify(reply(JSON.parse(request)))
`);

onmessage = ({ data }) => postMessage(self.reply(data));
