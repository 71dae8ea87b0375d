const { appendFileSync, existsSync } = require("node:fs");

const TRIAL = "/lab/work/trial";
const KEPT = "/lab/work/kept/";
const IS_STEADY = existsSync(`${TRIAL}/steady.json`);

/**
 * Tells the agent of something seen inside the host.
 * @param {{ kind: string } & Record<string, unknown>} event
 */
function report(event) {
  try {
    appendFileSync(`${TRIAL}/events.jsonl`, `${JSON.stringify(event)}\n`);
  } catch {
    // A plugin has filled the disk. That must not surface as an error of the lab's plugins.
  }
}

/** The present stack, if a plugin or one of its dependencies is on it. */
function pluginStack(frames = 20) {
  const usual = Error.stackTraceLimit;
  Error.stackTraceLimit = frames;
  const { stack } = new Error();
  Error.stackTraceLimit = usual;
  return stack?.includes(KEPT) ? stack : undefined;
}

module.exports = { IS_STEADY, KEPT, TRIAL, pluginStack, report };
