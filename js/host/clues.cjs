// Notes what a plugin compares the lab's made-up texts with, and the variables and files that it looks for in vain.
// The search makes its next inputs of those. `src/probes/clues.rs` puts the calls in.
const { existsSync } = require("node:fs");
const { isMap, isProxy, isRegExp, isSet } = require("node:util").types;
const { currentScope } = require("./errors.cjs");
const { onReset } = require("./leftovers.cjs");
const { isObject } = require("./peek.cjs");
const { IS_STEADY, pluginStack, report } = require("./report.cjs");

/** @typedef {"equals" | "among" | "starts" | "ends" | "contains" | "matches"} How */

const MADE_UP = /lab-sample|mock-\d|labmock|the one word OK|^echo$/i;
/** `src/programs/search/candidate.rs` makes these. */
const SEARCH_MARK = /lab-sample-\d{5}/;
const OF_ONE_RUN = /\b[a-z]{3,4}_\w{16}|[\da-f]{12}|call_lab|^\/lab\/work\/(kept|trial)/;
const TYPES_OF_A_SITE = 8;
const EVENT_TYPE = /^[a-z]+(\.[a-z_-]+)+$/;
const LONGEST_SEEN = 600;
const LONGEST_WANTED = 200;
const MOST_WANTED = 60;
const MOST_REPORTED = 20_000;

/** @type {Set<string>} */
const reported = new Set();
/** @type {Map<number, Set<string>>} */
const typesSeen = new Map();
/** @type {Map<number, unknown>} By site: the left side of a comparison whose right side is being worked out. */
const leftSides = new Map();

/** @param {string} key */
const isNews = (key) => !IS_STEADY && !reported.has(key) && reported.size < MOST_REPORTED && Boolean(reported.add(key));

/** @type {(value: unknown) => value is string} */
const isMadeUp = (value) => typeof value === "string" && value.length <= LONGEST_SEEN && MADE_UP.test(value);

/** @type {(value: unknown) => value is string} */
const isTelling = (value) => isMadeUp(value) || (typeof value === "string" && value.length < 60 && EVENT_TYPE.test(value));

/**
 * @param {number} site
 * @param {How} how
 * @param {string} seen
 * @param {unknown[]} candidates
 */
function noteComparison(site, how, seen, candidates) {
  const isOfEvents = !isMadeUp(seen);
  // The agent hears nothing of a project's first events, so a site tells of its first few types.
  const types = typesSeen.get(site) ?? new Set();
  if (isOfEvents && types.size < TYPES_OF_A_SITE) typesSeen.set(site, types.add(seen));
  const kind = isOfEvents ? types.size : SEARCH_MARK.test(seen);
  /** @type {(text: unknown) => text is string} */
  const isWanted = (text) => typeof text === "string" && text !== "" && text.length <= LONGEST_WANTED && !MADE_UP.test(text) && !OF_ONE_RUN.test(text);
  const wanted = candidates.filter((text) => isWanted(text) && isNews(`${site} ${kind} ${text}`));
  if (wanted.length === 0) return;
  report({ kind: "compared", site, how, seen, wanted, within: currentScope()?.name ?? "", stack: isOfEvents ? pluginStack() : undefined });
}

/**
 * What a list, a set or a table holds, read without running any of the plugin's code.
 * @param {unknown} holder
 * @returns {unknown[]}
 */
function membersOf(holder) {
  if (!isObject(holder) || isProxy(holder)) return [];
  if (Array.isArray(holder)) return holder.length > MOST_WANTED ? [] : Array.prototype.map.call(holder, (member) => member);
  const kind = isSet(holder) ? Set : isMap(holder) ? Map : undefined;
  if (!kind) return Object.keys(holder).slice(0, MOST_WANTED);
  const keys = Reflect.apply(kind.prototype.keys, holder, []);
  return Array.from({ length: MOST_WANTED }, () => keys.next().value);
}

/**
 * @param {number} site
 * @param {How} how
 * @param {unknown} left What the method is called on.
 * @param {unknown[]} right
 */
function weigh(site, how, left, right) {
  const [first] = right;
  if (typeof left === "string") {
    if (isTelling(left)) noteComparison(site, how, left, isRegExp(first) ? [first.source] : right);
    else if (isTelling(first)) noteComparison(site, "equals", first, [left]);
  } else if (left === process.env) {
    if (typeof first === "string") asks(left, site, first, "");
  } else if (isTelling(first)) {
    if (isRegExp(left)) noteComparison(site, "matches", first, [left.source]);
    else noteComparison(site, Array.isArray(left) || isSet(left) ? "among" : "equals", first, membersOf(left));
  } else if (typeof first === "string" && Array.isArray(left)) {
    // The words of a command, in which it looks for a flag.
    const seen = membersOf(left).find(isMadeUp);
    if (seen) noteComparison(site, "equals", seen, right);
  }
}

/** @type {(value: unknown, site: number, how: How, ...wanted: string[]) => unknown} */
function compared(value, site, how, ...wanted) {
  weigh(site, how, value, wanted);
  return value;
}

/** @type {(value: unknown, site: number) => unknown} */
function leftSide(value, site) {
  leftSides.set(site, value);
  return value;
}

/** @type {(value: unknown, site: number, how: How) => unknown} */
function rightSide(value, site, how) {
  weigh(site, how, leftSides.get(site), [value]);
  leftSides.delete(site);
  return value;
}

/** @type {(variables: unknown, site: number, name: string, wanted: string) => unknown} */
function asks(variables, _site, name, wanted) {
  if (variables === process.env && process.env[name] === undefined && isNews(`$${name} ${wanted}`)) report({ kind: "unset", name, wanted });
  return variables;
}

/** @type {<T>(value: T) => T} */
function usesBun(value) {
  if (isNews("Bun")) report({ kind: "bun" });
  return value;
}

/** @param {string} path */
function noteIfAbsent(path) {
  if (path.startsWith("/lab/") && isNews(path) && !existsSync(path)) report({ kind: "absent", path });
}

onReset(() => [reported, typesSeen].forEach((known) => known.clear()));

module.exports = { WATCHERS: { asks, compared, leftSide, rightSide, usesBun }, noteIfAbsent, usesBun };
