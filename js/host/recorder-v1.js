// The recorder for V1: it wraps each export by itself, so that the host treats them as it would the plugin's own.
import { isDeepStrictEqual } from "node:util";
import { mayBeWaiting, noteFunction } from "./deeds.cjs";
import { currentScope } from "./errors.cjs";
import { learntOptions } from "./learning.cjs";
import { claimingConfigured, recordedAuth, recordedProvider } from "./providers.js";
import { firing, noteHook, scoped, starting, withWatchedKeys } from "./recorded.js";
import { report } from "./report.cjs";
import { watchedClient } from "./sdk.js";
import { watchedShell } from "./spies.cjs";

/** @typedef {(...values: any[]) => any} Callable */

/** @type {Map<string, string[]>} The host keeps its own reference to these fields of a hook's output, and reads only that. */
const KEPT_FIELDS = new Map([
  ["chat.message", ["message", "parts"]],
  ["command.execute.before", ["parts"]],
  ["tool.execute.before", ["args"]],
  ["experimental.chat.messages.transform", ["messages"]],
  ["experimental.chat.system.transform", ["system"]],
]);
const STUCK_AFTER_MS = 2000;
/** A function's `length` leaves out a parameter that has a default. */
const HAS_TWO_PARAMETERS = /^[^(=]*\((?:[^(),{}]|\{[^{}]*\})*,\s*[^\s)]/;

/**
 * @param {string} name
 * @param {Callable} hook
 * @returns {Callable}
 */
function notingLostChanges(name, hook) {
  return async (input, output) => {
    const given = { ...output };
    await hook(input, output);
    for (const field of KEPT_FIELDS.get(name) ?? []) {
      if (output[field] !== given[field] && !isDeepStrictEqual(output[field], given[field])) report({ kind: "replaced", hook: name, field });
    }
  };
}

/**
 * The host does not wait for the `event` hook, so nothing outside shows one that never returns.
 * @param {Callable} hook
 * @returns {Callable}
 */
function notingStuckEvents(hook) {
  return async (input) => {
    const [scope, event] = [currentScope() ?? {}, String(input?.event?.type)];
    let isStuck = false;
    const timer = setTimeout(() => {
      isStuck = !mayBeWaiting(scope);
      if (isStuck) report({ kind: "stuck", event, change: 1 });
    }, STUCK_AFTER_MS).unref();
    try {
      await hook(input);
    } finally {
      clearTimeout(timer);
      if (isStuck) report({ kind: "stuck", event, change: -1 });
    }
  };
}

/**
 * @param {string} name
 * @param {Callable} hook
 */
function watchedHook(name, hook) {
  if (name === "config") return firing(name, claimingConfigured(hook));
  if (name === "event") return firing(name, notingStuckEvents(hook));
  const watched = withWatchedKeys(name, hook);
  return firing(name, KEPT_FIELDS.has(name) ? notingLostChanges(name, watched) : watched);
}

/**
 * @param {string} name
 * @param {any} table
 */
function recordedTable(name, table) {
  if (name === "auth") return recordedAuth(table);
  if (name === "provider") return recordedProvider(table);
  if (name === "tool") return Object.fromEntries(Object.entries(table).map(([id, tool]) => [id, scoped(`tool ${id}`, tool)]));
  // Hooks or tools under a key that the host does not read.
  const code = Object.values(table).map((member) => member?.execute ?? member).find((member) => typeof member === "function");
  if (code) noteHook(name, code);
  return table;
}

/**
 * @param {Record<string, any>} hooks
 * @param {unknown[]} given The host calls an exported helper as a plugin too, and a helper may hand its argument back.
 */
function recordedHooks(hooks, given) {
  /** @type {Record<string, unknown>} */
  const recorded = {};
  for (const [name, value] of Object.entries(hooks).filter(([, member]) => !given.includes(member))) {
    if (typeof value === "function") noteHook(name, value);
    else if (value && typeof value === "object") recorded[name] = recordedTable(name, value);
  }
  // On demand, since a class has hooks on its prototype, among methods that are none.
  return new Proxy(recorded, {
    get(_, key) {
      const value = Reflect.get(hooks, key);
      if (typeof key !== "string" || key === "then" || Object.hasOwn(recorded, key)) return Reflect.get(recorded, key);
      if (typeof value !== "function" || given.includes(value) || key in Object.prototype) return value;
      noteFunction(`hook ${key}`, value);
      return (recorded[key] = watchedHook(key, value.bind(hooks)));
    },
  });
}

/**
 * @param {string} name Of the export.
 * @param {boolean} isDefault
 * @param {Callable} factory
 * @returns {Callable}
 */
function recordedFactory(name, isDefault, factory) {
  /** @param {"hooks" | "nothing" | "error" | "unknown"} gave */
  const tell = (gave) => report({ kind: "export", name, isDefault, gave });
  tell("unknown");
  return async (hostInput, options) => {
    if (HAS_TWO_PARAMETERS.test(String(factory))) report({ kind: "options" });
    const input = { ...hostInput, client: watchedClient(hostInput.client), $: watchedShell(hostInput.$) };
    noteFunction(`export ${name}`, factory);
    noteFunction("setup", factory);
    let hooks;
    try {
      hooks = await starting("setup", () => factory(input, learntOptions(options)));
    } catch (error) {
      tell("error");
      throw error;
    }
    tell(hooks === undefined || hooks === null ? "nothing" : "hooks");
    return hooks && typeof hooks === "object" ? recordedHooks(hooks, [input, ...Object.values(input)]) : hooks;
  };
}

/** @param {Record<string, any>} module */
function recordedExports(module) {
  const plugin = module.default;
  if (typeof plugin?.server === "function" && typeof plugin === "object") {
    return { default: { id: "lab-ci.recorder", server: recordedFactory("default", true, plugin.server) } };
  }
  if (typeof plugin === "object" && plugin?.id) return module;
  /** @type {Map<unknown, unknown>} The host calls a function once, however many names it has. */
  const wrappers = new Map();
  for (const [name, value] of Object.entries(module).filter(([, exported]) => exported !== undefined)) {
    const factory = typeof value === "function" ? value : value?.server;
    if (typeof factory !== "function") report({ kind: "export", name, isDefault: value === plugin, gave: "uncallable" });
    else if (!wrappers.has(value)) wrappers.set(value, recordedFactory(name, value === plugin, factory));
  }
  return Object.fromEntries(Object.entries(module).map(([name, value]) => [name, wrappers.get(value) ?? value]));
}

/**
 * Gives a `then` for the wrapper to export. An `import()` then ends in these exports, whose names no text could list.
 * @param {Record<string, any>} module
 * @returns {(resolve: (exports: object) => void) => void}
 */
export function v1(module) {
  const exports = recordedExports(module);
  return (resolve) => resolve(exports);
}
