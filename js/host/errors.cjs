// Keeps what the host loses of an error: its class, who made it, and the errors behind it.
const { AsyncLocalStorage } = require("node:async_hooks");
const { onReset } = require("./leftovers.cjs");
const { isInstance, isObject, peek, peekText } = require("./peek.cjs");
const { report } = require("./report.cjs");

/**
 * One call of a hook, a tool, a command or the setup, with all that it starts.
 * @typedef {{ name: string, failures: unknown[] }} Scope
 */

/**
 * `src/protocol/thrown.rs` reads this.
 * @typedef {object} Described
 * @property {string} class
 * @property {string} [code]
 * @property {string} message
 * @property {string} stack
 * @property {boolean} isOwn
 * @property {string} [subject]
 * @property {Described[]} causes
 * @property {Described[]} nearby
 */

const MOST_NEARBY = 8;
const DEEPEST = 5;
const MOST_REPORTED = 400;

/** @type {AsyncLocalStorage<Scope>} */
const scopes = new AsyncLocalStorage();
/** @type {WeakSet<object>} */
const own = new WeakSet();
/** @type {WeakMap<object, { handled: unknown, nearby: unknown[] }>} What was being handled when an error was thrown. */
const circumstances = new WeakMap();
/** @type {Set<string>} */
const reported = new Set();

/** @param {unknown} value */
function textOf(value) {
  if (Object(value) !== value) return String(value);
  return peekText(value, "message") ?? peekText(peek(value, "data"), "message") ?? peekText(value, "name") ?? "";
}

/** @param {object} error */
function classOf(error) {
  const maker = peek(error, "constructor");
  const name = peekText(maker, "name") ?? "";
  // A bundler renames classes, so only the engine's own are known by their constructor.
  if (name && name !== "Object" && name !== "Error" && peek(globalThis, name) === maker) return name;
  return (peekText(error, "name") ?? "").replace(/^(Type|Range|Reference)Error$/, "Error");
}

/** @param {object} error Of a program that failed. */
function printedBy(error) {
  const stderr = peek(error, "stderr");
  const text = ArrayBuffer.isView(stderr) ? new TextDecoder().decode(/** @type {Uint8Array} */ (stderr)) : peekText(error, "stderr");
  return text ? `\n${text.slice(0, 1000)}` : "";
}

/** @type {(error: object, keys: string[]) => string | undefined} */
const firstString = (error, keys) => keys.map((key) => peek(error, key)).find((value) => typeof value === "string");

/**
 * @param {unknown} error
 * @param {number} depth
 * @returns {Described}
 */
function describe(error, depth = 0) {
  const message = textOf(error).slice(0, 2000);
  if (!isObject(error)) return { class: "", message, stack: "", isOwn: true, causes: [], nearby: [] };
  const { handled, nearby = [] } = circumstances.get(error) ?? {};
  // An error that quotes another one was made from it, wherever that was caught.
  const quoted = nearby.filter((other) => textOf(other).length > 8 && message.includes(textOf(other)));
  const gathered = isInstance(error, AggregateError) ? ["0", "1", "2"].map((index) => peek(peek(error, "errors"), index)) : [];
  const causes = new Set([peek(error, "cause"), handled, ...quoted, ...gathered]);
  const printed = printedBy(error);
  return {
    class: classOf(error),
    code: firstString(error, ["code"]),
    message: message.includes(printed.trim()) ? message : message + printed,
    stack: (peekText(error, "stack") ?? "").slice(-4000),
    isOwn: own.has(error),
    subject: firstString(error, ["specifier", "hostname", "path"]),
    causes: depth < DEEPEST ? [...causes].filter((cause) => isObject(cause) && cause !== error).map((cause) => describe(cause, depth + 1)) : [],
    nearby: depth < 2 ? nearby.filter((other) => !causes.has(other)).map((other) => describe(other, 2)) : [],
  };
}

/**
 * @param {"raised" | "caught" | "tried"} fate `tried` is caught by a handler that has other things to try.
 * @param {unknown} error
 * @param {string} [handlerStack] Where it was caught, for an error that has no stack of its own.
 */
function note(fate, error, handlerStack) {
  try {
    const within = scopes.getStore()?.name ?? "";
    const around = isObject(error) ? circumstances.get(error) : undefined;
    const key = [fate, within, textOf(error), textOf(around?.handled), textOf(around?.nearby.at(-1)), textOf(peek(error, "cause"))].join("\n");
    if (reported.has(key) || reported.size >= MOST_REPORTED) return;
    reported.add(key);
    const described = describe(error);
    if (handlerStack && !described.stack.includes("\n    at ")) described.stack = handlerStack;
    report({ kind: "thrown", fate, within, error: described });
  } catch {
    // The stack may be full, and a probe must not throw.
  }
}

const currentScope = () => scopes.getStore();

/** @param {unknown} failure Something that went wrong in this scope, and may explain what is thrown next. */
function noteFailure(failure) {
  const failures = scopes.getStore()?.failures;
  if (failures && !failures.includes(failure) && failures.push(failure) > MOST_NEARBY) failures.shift();
}

/**
 * @param {unknown} error
 * @param {unknown} handled
 */
function link(error, handled) {
  if (!isObject(error) || error === handled || (circumstances.has(error) && !handled)) return;
  const nearby = (scopes.getStore()?.failures ?? []).filter((other) => other !== error);
  circumstances.set(error, { handled, nearby });
}

/**
 * Runs `callback` as a scope of its own, and notes the error that it ends in.
 * @template T
 * @param {string} name
 * @param {() => T} callback
 * @returns {T}
 */
function within(name, callback) {
  /** @type {(error: unknown) => never} */
  const rethrow = (error) => {
    note("raised", error);
    throw error;
  };
  return scopes.run({ name, failures: [] }, () => {
    try {
      const result = callback();
      return result instanceof Promise ? /** @type {T} */ (result.catch(rethrow)) : result;
    } catch (error) {
      return rethrow(error);
    }
  });
}

/**
 * Notes a message as the plugin's own words, with what had failed just before.
 * @param {string} message
 */
function noteOwnWords(message) {
  const error = { message };
  own.add(error);
  link(error, undefined);
  note("raised", error);
}

onReset(() => reported.clear());

module.exports = { currentScope, link, note, noteFailure, noteOwnWords, own, within };
