// What the recorders of both generations share. Every hook, tool and command runs as a scope of its own, so that an
// error is known with what led to it.
import { noteDeed, noteFunction } from "./deeds.cjs";
import { within } from "./errors.cjs";
import { watchingKeys } from "./keys.cjs";
import { report } from "./report.cjs";
import "./spies.cjs";

/** @typedef {(...values: any[]) => any} Callable */

/**
 * @param {string} hook
 * @param {Callable} callback
 * @returns {Callable} It tells of its first call.
 */
export function firing(hook, callback) {
  let fired = false;
  return (...values) => {
    if (!fired) report({ kind: "hook", hook, fired: true });
    fired = true;
    return within(`hook ${hook}`, () => callback(...values));
  };
}

/** @type {(hook: string, callback: Callable) => Callable} */
export const withWatchedKeys = (hook, callback) => (...values) => watchingKeys(hook, values, () => callback(...values));

/**
 * @param {string} hook
 * @param {unknown} callback As the plugin gave it.
 */
export function noteHook(hook, callback) {
  report({ kind: "hook", hook, fired: false });
  noteFunction(`hook ${hook}`, callback);
}

/**
 * @param {string} name
 * @param {any} definition Of a tool or a command.
 */
export function scoped(name, definition) {
  noteFunction(name, definition?.execute);
  if (typeof definition?.execute !== "function" || !Object.hasOwn(definition, "execute")) return definition;
  return { ...definition, execute: (/** @type {unknown[]} */ ...values) => within(name, () => definition.execute(...values)) };
}

/**
 * For an import or a setup, which may do its whole job by changing the process.
 * @template T
 * @param {string} name
 * @param {() => T} start
 * @returns {T}
 */
export function starting(name, start) {
  const before = { fetch, globals: Object.keys(globalThis).length };
  /** @type {(value: any) => any} */
  const look = (value) => {
    if (fetch !== before.fetch || Object.keys(globalThis).length !== before.globals) noteDeed("patch", "globalThis");
    return value;
  };
  return within(name, () => {
    const result = start();
    return result instanceof Promise ? result.then(look) : look(result);
  });
}
