// Looks at a plugin's values without running any of its code, since a getter or a proxy's trap may do anything.
const { isProxy } = require("node:util").types;

const { toString } = Function.prototype;

/** @type {(value: unknown) => value is Record<string, any>} */
const isObject = (value) => typeof value === "object" && value !== null;

/**
 * It and its prototypes, up to the first proxy.
 * @param {unknown} value
 */
function lineage(value) {
  /** @type {object[]} */
  const all = [];
  for (let next = value; Object(next) === next && !isProxy(next); next = Object.getPrototypeOf(next)) all.push(Object(next));
  return all;
}

/** @param {Function} getter A bound function and a proxy show as native code too. */
const isRuntimes = (getter) => !isProxy(getter) && /\{\s*\[native code\]\s*\}$/.test(toString.call(getter)) && !getter.name.startsWith("bound ");

/**
 * The property, unless only the plugin's code could tell it.
 * @param {unknown} value
 * @param {string} key
 * @returns {unknown}
 */
function peek(value, key) {
  try {
    const holder = lineage(value).find((object) => Object.hasOwn(object, key));
    const property = holder && Object.getOwnPropertyDescriptor(holder, key);
    return property?.get && isRuntimes(property.get) ? property.get.call(value) : property?.value;
  } catch {
    // One of the runtime's getters, on an object that only inherits it.
    return undefined;
  }
}

/**
 * The property as text, if it is no object.
 * @param {unknown} value
 * @param {string} key
 */
function peekText(value, key) {
  const found = peek(value, key);
  return found === undefined || found === null || Object(found) === found ? undefined : String(found);
}

/** @type {(value: unknown, key: string) => boolean} */
const has = (value, key) => lineage(value).some((object) => Object.hasOwn(object, key));

/** @type {(value: unknown, kind: { prototype: object }) => boolean} */
const isInstance = (value, kind) => lineage(value).includes(kind.prototype, 1);

module.exports = { has, isInstance, isObject, peek, peekText };
