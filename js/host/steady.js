// On a steady rig, gives plugins a clock that moves only between actions, and random numbers that follow from a seed.
// The host's own clock runs on from the same date.
import { AsyncLocalStorage } from "node:async_hooks";
import { readFileSync } from "node:fs";
import { isFromPlugin, now, replaceClock } from "./advance.js";
import { forgetDeeds } from "./deeds.cjs";
import { currentScope } from "./errors.cjs";
import { IS_STEADY, TRIAL, pluginStack, report } from "./report.cjs";

/**
 * `src/agent/steady.rs` writes this.
 * @typedef {object} Moment
 * @property {number} clockMs What the plugins' clock shows.
 * @property {number} hostOffsetMs
 * @property {number} seed
 */
/** @typedef {{ dueMs: number, delayMs: number, repeats: boolean, fire: () => void }} HeldTimer */

/**
 * What one call of a hook or a tool has done with the clock.
 * @typedef {object} Reader
 * @property {Map<string, { reads: number, sinceMs: number }>} places By stack.
 * @property {number} [runningSinceMs] Set once the clock runs for it.
 */

/** A call that reads the clock this often from one place, for this long, is waiting for it to move. */
const WAITING = { reads: 10, ms: 2000 };
const FRAMES = 6;

/** @type {Moment} */
let moment = { clockMs: 0, hostOffsetMs: 0, seed: 0 };
let drawn = 0;
/** @type {WeakMap<object, Reader>} By scope. */
let readers = new WeakMap();
/** @type {Map<object, HeldTimer>} */
const held = new Map();

/** @type {AsyncLocalStorage<boolean>} Set in all that a held timer leads to. */
const betweenActions = new AsyncLocalStorage();

let drawsOnlyInScopes = false;
/** Until the first action of this host has ended. */
let isOpening = true;

/** V1 draws thousands of numbers in each turn, and a stack for each would double the turn's time. */
export const drawOnlyInScopes = () => void (drawsOnlyInScopes = true);

function readMoment() {
  const before = moment;
  moment = JSON.parse(readFileSync(`${TRIAL}/steady.json`, "utf8"));
  // Anew for each action, so that one more draw in an action changes nothing in the next.
  if (moment.clockMs !== before.clockMs) drawn = Math.imul(moment.seed, 0x9e3779b1) ^ (moment.clockMs / 1000);
  readers = new WeakMap();
}

function pluginsCall() {
  const stack = pluginStack(FRAMES);
  return isFromPlugin(stack) ? stack : undefined;
}

/** @param {string} stack */
function pluginsTime(stack) {
  const scope = currentScope() ?? moment;
  /** @type {Reader} */
  const reader = readers.get(scope) ?? { places: new Map() };
  const place = reader.places.get(stack) ?? { reads: 0, sinceMs: now() };
  readers.set(scope, reader);
  reader.places.set(stack, place);
  // Setup's scope outlives its action, and every event of a subscription passes through it.
  const canWait = currentScope()?.name !== "setup" || isOpening;
  if (canWait && ++place.reads >= WAITING.reads && now() - place.sinceMs >= WAITING.ms) reader.runningSinceMs ??= place.sinceMs;
  return moment.clockMs + (reader.runningSinceMs === undefined ? 0 : now() - reader.runningSinceMs);
}

/** A counter through MurmurHash3's finaliser. */
function draw() {
  let bits = (drawn = (drawn + 0x9e3779b9) | 0);
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
}

/** @param {ArrayBufferView} array */
function drawBytes(array) {
  const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  bytes.set(bytes.map(() => draw() * 256));
  return array;
}

const drawUuid = () => "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replaceAll("x", () => Math.floor(draw() * 16).toString(16));

/**
 * @param {any} holder
 * @param {string} name
 * @param {(stack: string, ...values: any[]) => unknown} steady Answers when it is a plugin that calls.
 */
function replaceForPlugins(holder, name, steady) {
  const real = holder[name].bind(holder);
  holder[name] = (/** @type {unknown[]} */ ...values) => {
    const stack = pluginsCall();
    return stack ? steady(stack, ...values) : real(...values);
  };
}

/**
 * A timer that outlives the action which set it fires between two actions, and never in the middle of one.
 * @param {(callback: Function) => object} set
 * @param {(...values: unknown[]) => void} callback
 * @param {{ delayMs: number, repeats: boolean, values: unknown[] }} options
 * @returns {{ timer: any, fire: () => void }}
 */
export function steadyTimer(set, callback, { delayMs, repeats, values }) {
  const setIn = betweenActions.getStore() ? undefined : moment;
  const fire = () => {
    if (moment !== setIn) return;
    if (!repeats) held.delete(timer);
    callback.apply(timer, values);
  };
  const timer = set(fire);
  held.set(timer, { dueMs: moment.clockMs + delayMs, delayMs, repeats, fire: () => callback.apply(timer, values) });
  return { timer, fire };
}

/** @param {object} timer */
export const forgetTimer = (timer) => void held.delete(timer);

export async function nextMoment() {
  isOpening = false;
  readMoment();
  forgetDeeds();
  for (const [timer, entry] of [...held].filter(([, { dueMs }]) => dueMs <= moment.clockMs)) {
    if (!held.has(timer)) continue;
    if (entry.repeats) entry.dueMs = moment.clockMs + entry.delayMs;
    else held.delete(timer);
    betweenActions.run(true, setImmediate, entry.fire);
    await new Promise((resolve) => setImmediate(resolve));
  }
  report({ kind: "advanced" });
}

if (IS_STEADY) {
  readMoment();
  const startMs = moment.clockMs;
  replaceClock(() => {
    const stack = pluginsCall();
    return stack ? pluginsTime(stack) : now() + moment.hostOffsetMs;
  });
  replaceForPlugins(performance, "now", (stack) => pluginsTime(stack) - startMs + 1000);
  const { random } = Math;
  Math.random = () => ((!drawsOnlyInScopes || currentScope()) && pluginsCall() ? draw() : random());
  replaceForPlugins(crypto, "randomUUID", drawUuid);
  replaceForPlugins(crypto, "getRandomValues", (_, array) => drawBytes(array));
}
