// What the probes in a plugin's copy call; `src/probes/insert.rs` puts them there. Each function gives its first
// argument back, or what stands for it, and none throws.
const { constants, openSync, writeSync } = require("node:fs");
const { isAbsolute, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const clues = require("./clues.cjs");
const { noteDeed } = require("./deeds.cjs");
const { link, note, noteFailure, own } = require("./errors.cjs");
const { isOpenedByKey } = require("./keys.cjs");
const { IS_LEARNING } = require("./learning.cjs");
const { asTheLabs, onReset } = require("./leftovers.cjs");
const { has, isInstance, isObject, peek } = require("./peek.cjs");
const { TRIAL, pluginStack, report } = require("./report.cjs");
const { noteShellProgram } = require("./spies.cjs");
const { hideProbesInFunctions, untouchedFile } = require("./untouched.cjs");

const MOST_PATHS = 300;
const ONE = Uint8Array.of(1);
const { cwd } = process;

/** @type {unknown} The error that a `.catch` handler is running for. */
let handling;
/** @type {Set<string>} */
const paths = new Set();

/**
 * @param {unknown} error
 * @param {boolean} triesOthers
 */
function caught(error, triesOthers) {
  if (!isObject(error) || !isInstance(error, Error)) return error;
  noteFailure(error);
  // An error with a code tells of the world, such as a file that is not there. Only a module's is the plugin's own.
  const isModule = peek(error, "name") === "ResolveMessage";
  if (!own.has(error) && (isModule || !has(error, "code"))) note(triesOthers ? "tried" : "caught", error, isModule ? pluginStack() : undefined);
  return error;
}

/**
 * @param {unknown} error
 * @param {unknown} [handled]
 */
function thrown(error, handled) {
  link(error, handled || handling);
  // Reading `stack` fixes it as text, and the plugin may be about to ask for its call sites.
  queueMicrotask(() => note("raised", error));
  return error;
}

/** @param {unknown} error */
function madeByLibrary(error) {
  if (isObject(error)) own.add(error);
  return error;
}

/**
 * @param {any} callback
 * @param {boolean} triesOthers
 */
function handler(callback, triesOthers) {
  if (typeof callback !== "function") return callback;
  // A proxy, because not only promises have `then` and `catch`: others may pass `this`, or look at the function.
  return new Proxy(callback, {
    apply(_, self, values) {
      handling = caught(values[0], triesOthers);
      try {
        return Reflect.apply(callback, self, values);
      } finally {
        handling = undefined;
      }
    },
  });
}

/**
 * @param {unknown} written The first argument of a function that is named like one of `node:fs`.
 * @param {boolean} isVague The function's name is also common for other things, so a relative text proves nothing.
 * @param {boolean} onlyReads
 * @param {boolean} writes
 */
function path(written, isVague, onlyReads, writes) {
  const untouched = onlyReads && untouchedFile(written);
  if (untouched) return untouched;
  if (!writes && isInstance(written, URL) && String(written).startsWith("file:///")) clues.noteIfAbsent(fileURLToPath(String(written)));
  if (typeof written !== "string" || written === "" || written.length > 500 || (isVague && !isAbsolute(written))) return written;
  const whole = isAbsolute(written) ? resolve(written) : resolve(cwd.call(process), written);
  if (writes) noteDeed("write", whole);
  else clues.noteIfAbsent(whole);
  if (/^\/lab\/work\/(start|projects)\b/.test(whole) && !paths.has(whole) && paths.size < MOST_PATHS) {
    paths.add(whole);
    report({ kind: "path", path: whole, stack: pluginStack() ?? "" });
  }
  return written;
}

/**
 * @param {unknown} command
 * @param {string} program
 */
function shell(command, program) {
  noteShellProgram(program);
  return command;
}

/**
 * @param {unknown} value
 * @param {string} name The variable of the process that was given that value.
 */
function variable(value, name) {
  noteDeed("set", name);
  return value;
}

/** @type {typeof thrown} */
const made = (error, handled) => thrown(madeByLibrary(error), handled);

/** @type {(watch: Function) => (value: unknown, mark: string, ...more: unknown[]) => unknown} The mark is for those who read the code. */
const skippingMark = (watch) => (value, _mark, ...more) => watch(value, ...more);

const WATCHERS = Object.fromEntries(
  Object.entries({ ...clues.WATCHERS, caught, handler, made, madeByLibrary, path, shell, thrown, variable }).map(([name, watch]) => [name, skippingMark(watch)]),
);

/** @param {string} name The global variable of one plugin's probes. */
function start(name) {
  /** @type {Set<number>} */
  const hits = new Set();
  /** @type {number | undefined} */
  let file;
  // A byte of a file for each point, so that nothing is lost when the process is killed.
  const hit = (/** @type {number} */ point) => {
    if (IS_LEARNING || hits.has(point) || isOpenedByKey()) return;
    hits.add(point);
    try {
      writeSync((file ??= openSync(`${TRIAL}/hits/${name}`, constants.O_WRONLY | constants.O_CREAT)), ONE, 0, 1, point);
    } catch {
      // The disk is full, and the point counts as not run.
    }
  };
  onReset(() => hits.clear());
  asTheLabs(() => Object.defineProperty(globalThis, name, { value: { ...WATCHERS, hit } }));
}

asTheLabs(hideProbesInFunctions);
onReset(() => paths.clear());

module.exports = { start };
