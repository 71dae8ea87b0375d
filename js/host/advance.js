// Moves the plugins' timers and clock forward when the agent orders it. The host's own timers stay as they are.
import { existsSync, readFileSync } from "node:fs";
import { onReset } from "./leftovers.cjs";
import { KEPT, TRIAL, pluginStack, report } from "./report.cjs";

/**
 * @typedef {object} PluginTimer
 * @property {NodeJS.Timeout & { _destroyed?: boolean }} timer
 * @property {number} delayMs
 * @property {boolean} repeats
 * @property {() => void} fire
 */

/** @type {Map<PluginTimer, number>} When each is next due, on the plugins' clock. */
const pending = new Map();
const realNow = Date.now;
let aheadMs = 0;
let isClockReplaced = false;

export const now = () => realNow() + aheadMs;

/**
 * False when it is the host that calls, even while it serves a plugin.
 * @param {string} [stack]
 */
export function isFromPlugin(stack = "") {
  const frames = stack.split("\n").filter((frame) => frame.includes("/") && !frame.includes(`${TRIAL}/js/`));
  return frames[0]?.includes(KEPT) ?? false;
}

/**
 * @param {PluginTimer} timer
 * @param {string} stack Where it was set.
 */
export function track(timer, stack) {
  if (isFromPlugin(stack)) pending.set(timer, now() + timer.delayMs);
}

/** @param {() => number} read Only the first one counts. */
export function replaceClock(read) {
  if (isClockReplaced) return;
  isClockReplaced = true;
  Date.now = read;
  globalThis.Date = new Proxy(Date, {
    construct: (real, values, made) => Reflect.construct(real, values.length > 0 ? values : [real.now()], made),
  });
}

/** From where the host before this one had been moved to. */
export function resumeClock() {
  aheadMs = existsSync(`${TRIAL}/ahead-ms`) ? Number(readFileSync(`${TRIAL}/ahead-ms`, "utf8")) : 0;
  if (aheadMs > 0) replaceClock(now);
}

/** @param {number} endMs */
function nextDue(endMs) {
  let next;
  for (const [entry, dueMs] of pending) {
    // It was cleared, or has fired by itself.
    if (entry.timer._destroyed) pending.delete(entry);
    else if (dueMs <= endMs && (!next || dueMs < next.dueMs)) next = { entry, dueMs };
  }
  return next;
}

/** @param {{ spanMs: number, withHost: boolean }} order */
export async function advance({ spanMs, withHost }) {
  // Moving the host's clock too spares taking a stack at each reading.
  replaceClock(withHost ? now : () => realNow() + (isFromPlugin(pluginStack()) ? aheadMs : 0));
  const [startMs, finalAheadMs] = [now(), aheadMs + spanMs];
  // An interval has had its earlier turns in real time.
  for (const [entry, dueMs] of pending) {
    const pastTurns = entry.repeats ? Math.max(0, Math.ceil((startMs - dueMs) / entry.delayMs)) : 0;
    pending.set(entry, dueMs + pastTurns * entry.delayMs);
  }
  // The end moves with real time, as the timers that are set meanwhile do.
  for (let next = nextDue(startMs + spanMs); next; next = nextDue(realNow() + finalAheadMs)) {
    const { entry, dueMs } = next;
    aheadMs = Math.min(finalAheadMs, Math.max(aheadMs, dueMs - realNow()));
    if (entry.repeats) {
      pending.set(entry, dueMs + entry.delayMs);
      entry.timer.refresh();
    } else {
      pending.delete(entry);
      clearTimeout(entry.timer);
    }
    // As a task of its own, so that what it throws is uncaught and what it awaits can set the next timer.
    setImmediate(entry.fire);
    await new Promise((resolve) => setImmediate(resolve));
  }
  aheadMs = finalAheadMs;
  report({ kind: "advanced" });
}

onReset(() => pending.clear());
