// Tells what a program has left in the parts of the process that all plugins share, so that a host is used again only
// if that is nothing.
const { existsSync } = require("node:fs");
const { TRIAL } = require("./report.cjs");

/** @typedef {Map<string, unknown>} State By name, such as `console.log`. */

const STAYS_WARM = existsSync(`${TRIAL}/stays-warm`);
/** What the host's libraries put there when they are first used. Any other newcomer costs a fresh host. */
const HOSTS_OWN = /^globalThis\.(~effect\/|AI_SDK_|__zod_|Symbol\((graceful-fs|@opentui))/;
/** Looking at any more of `Bun` would load it. */
const OF_BUN = ["$", "file", "serve", "sleep", "spawn", "spawnSync", "write"];

/** @type {State | undefined} */
let baseline;
/** @type {(() => void)[]} */
const forgetters = [];

/** @returns {State} */
function sharedState() {
  const state = new Map();
  /** @type {(name: string, owner: object, keys?: (string | symbol)[]) => void} */
  const add = (name, owner, keys = Reflect.ownKeys(owner)) => {
    for (const key of keys) {
      const property = Object.getOwnPropertyDescriptor(owner, key);
      state.set(`${name}.${String(key)}`, property?.get ?? property?.value);
    }
  };
  for (const [name, owner] of Object.entries({ globalThis, console, JSON, Math })) add(name, owner);
  for (const [name, made] of Object.entries({ Array, Date, Error, Function, Map, Object, Promise, RegExp, Set, String })) {
    add(name, made);
    add(`${name}.prototype`, made.prototype);
  }
  for (const name of ["fs", "fs/promises", "child_process", "os", "path"]) add(name, require(`node:${name}`));
  add("Bun", Reflect.get(globalThis, "Bun"), OF_BUN);
  add("process", process, ["chdir", "cwd", "exit", "kill", "on"]);
  for (const stream of /** @type {const} */ (["stdout", "stderr"])) state.set(`process.${stream}.write`, process[stream].write);
  for (const [name, value] of Object.entries(process.env)) state.set(`process.env.${name}`, value);
  for (const event of process.eventNames()) state.set(`a handler of ${String(event)}`, process.listenerCount(event));
  return state.set("the working directory", process.cwd());
}

/** @type {(before: State, after: State) => string[]} */
const differing = (before, after) => [...new Set([...before.keys(), ...after.keys()])].filter((name) => !Object.is(before.get(name), after.get(name)));

/** Before any plugin has run. */
function noteBaseline() {
  if (STAYS_WARM) baseline ??= sharedState();
}

/**
 * @template T
 * @param {() => T} change One of the lab's own, which is no leftover.
 */
function asTheLabs(change) {
  if (!baseline) return change();
  const [before, result, after] = [sharedState(), change(), sharedState()];
  for (const name of differing(before, after)) baseline.set(name, after.get(name));
  return result;
}

/** @param {() => void} forget Drops what a part of the lab remembers of the program that has ended. */
const onReset = (forget) => void forgetters.push(forget);

function forgetProgram() {
  for (const forget of forgetters) forget();
}

function leftovers() {
  if (!baseline) return ["a state that was not watched"];
  const known = baseline;
  return differing(known, sharedState()).filter((name) => known.has(name) || !HOSTS_OWN.test(name));
}

module.exports = { asTheLabs, forgetProgram, leftovers, noteBaseline, onReset };
