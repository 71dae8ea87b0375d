// Sees a hook read a key that its input lacks while the host sends one much like it, such as `sessionId` for `sessionID`.
const { readFileSync } = require("node:fs");
const { currentScope } = require("./errors.cjs");
const { onReset } = require("./leftovers.cjs");
const { isObject } = require("./peek.cjs");
const { IS_STEADY, TRIAL, pluginStack, report } = require("./report.cjs");

/** @typedef {{ hook: string, key: string }} HookKey */
/** @typedef {Record<string, any>} Argument */

/** @type {Map<string, Set<string>>} By hook: the absent keys that it has read. */
const lacked = new Map();
/** @type {WeakMap<object, HookKey>} The scopes that have been given a key which the host does not send. */
const pretending = new WeakMap();

/** @param {string} key */
const stem = (key) => key.toLowerCase().replaceAll("_", "").replace(/(?<=.)(name|id)$/, "");

/**
 * The argument that has a key like this one, and that key.
 * @param {string} key
 * @param {Argument[]} values
 * @returns {[Argument, string] | undefined}
 */
function akinTo(key, [input, output]) {
  const own = Object.keys(input).find((sent) => stem(sent) === stem(key));
  if (own) return [input, own];
  return isObject(output) && Object.hasOwn(output, key) ? [output, key] : undefined;
}

/** @param {HookKey} wanted */
function isSupplied({ hook, key }) {
  try {
    /** @type {HookKey[]} */
    const keys = JSON.parse(readFileSync(`${TRIAL}/supplied.json`, "utf8")).keys;
    return keys.some((supplied) => supplied.hook === hook && supplied.key === key);
  } catch {
    return false;
  }
}

/**
 * Gives a function that makes the property a plain one again.
 * @param {Argument} holder
 * @param {string} name
 * @param {() => void} onRead
 */
function watchReads(holder, name, onRead) {
  const plain = Object.getOwnPropertyDescriptor(holder, name);
  if (!plain?.configurable || !plain.writable) return () => {};
  let { value } = plain;
  const get = () => (onRead(), value);
  /** @param {unknown} next */
  const set = (next) => void (value = next);
  Object.defineProperty(holder, name, { get, set });
  return () => {
    if (Object.getOwnPropertyDescriptor(holder, name)?.get === get) Object.defineProperty(holder, name, { ...plain, value });
  };
}

/**
 * For the length of a call, the input has a prototype that hears of each key that it lacks. A proxy of the input itself
 * could not be cloned.
 * @param {string} hook
 * @param {any[]} values
 * @param {() => any} call
 */
function watchingKeys(hook, values, call) {
  const [input] = values;
  if (IS_STEADY || !isObject(input) || Object.getPrototypeOf(input) !== Object.prototype || !Object.isExtensible(input)) return call();
  const [scope, known] = [currentScope(), lacked.get(hook) ?? new Set()];
  /** @type {(() => void)[]} */
  const restores = [() => void Object.setPrototypeOf(input, Object.prototype)];
  /** @type {(key: string) => void} */
  const watchAkin = (key) => {
    const akin = akinTo(key, values);
    if (akin) restores.push(watchReads(...akin, () => scope && !pretending.has(scope) && currentScope() === scope && report({ kind: "akin", key: { hook, key } })));
  };
  /** @param {string} key */
  function read(key) {
    const akin = akinTo(key, values);
    if (!akin || !scope) return undefined;
    if (!known.has(key)) {
      lacked.set(hook, known.add(key));
      report({ kind: "lacks", key: { hook, key }, akin: akin[0] === input ? akin[1] : `${key} in the second argument`, stack: pluginStack() ?? "" });
      watchAkin(key);
    }
    if (!isSupplied({ hook, key })) return undefined;
    pretending.set(scope, { hook, key });
    return akin[0][akin[1]];
  }
  known.forEach(watchAkin);
  Object.setPrototypeOf(input, new Proxy({}, { get: (plain, key, self) => (typeof key === "string" && !(key in plain) ? read(key) : Reflect.get(plain, key, self)) }));
  const restore = () => restores.forEach((each) => each());
  let result;
  try {
    result = call();
    return result instanceof Promise ? result.finally(restore) : result;
  } finally {
    if (!(result instanceof Promise)) restore();
  }
}

/** Code that runs only thanks to a supplied key is reported as such, and is no coverage. */
function isOpenedByKey() {
  const key = pretending.get(currentScope() ?? pretending);
  if (key) report({ kind: "opened", key });
  return Boolean(key);
}

onReset(() => lacked.clear());

module.exports = { isOpenedByKey, watchingKeys };
