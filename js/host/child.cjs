// Node loads this before each script that a plugin starts, because a daemon's own output is mostly thrown away.
const { appendFileSync } = require("node:fs");
const { isMainThread } = require("node:worker_threads");

// A monitor does not change what becomes of the error.
process.on("uncaughtExceptionMonitor", (error) => {
  const script = process.argv[1];
  if (!isMainThread || !script?.startsWith("/lab/work/kept/") || process.listenerCount("uncaughtException") > 0) return;
  const event = { kind: "died", script, runner: `Node ${process.version}`, cause: String(error?.stack ?? error) };
  appendFileSync(`${__dirname}/../probe.jsonl`, `${JSON.stringify(event)}\n`);
});
