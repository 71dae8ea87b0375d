// Notes what a plugin does and where in its code, so that a finding that was seen from outside can name its line.
const { currentScope } = require("./errors.cjs");
const { onReset } = require("./leftovers.cjs");
const { IS_STEADY, pluginStack, report } = require("./report.cjs");

/** @typedef {"define" | "print" | "write" | "dial" | "spawn" | "listen" | "call" | "set" | "patch" | "wait" | "store" | "draw"} Kind */

/** Of each kind, so that a flood of one cannot crowd out another. */
const MOST_REPORTED = 400;
/** Taken before the probes' runtime replaces it with one that hides them. */
const { toString } = Function.prototype;

/** @type {Map<Kind, Set<string>>} */
const reported = new Map();
/** @type {WeakSet<object>} The scopes that have started something which may take long. */
const waiting = new WeakSet();

/**
 * @param {Kind} deed
 * @param {string} subject
 * @param {() => { stack?: string, point?: number } | undefined} locate Gives nothing if it was not the plugin's doing.
 */
function reportOnce(deed, subject, locate) {
  const [within, known] = [currentScope()?.name ?? "", reported.get(deed) ?? new Set()];
  const key = `${within}\n${subject}`;
  const place = known.has(key) || known.size >= MOST_REPORTED ? undefined : locate();
  if (!place) return;
  reported.set(deed, known.add(key));
  report({ kind: "deed", deed, subject, within, ...place });
}

/**
 * @param {Kind} deed
 * @param {string} subject
 */
function noteDeed(deed, subject) {
  const scope = currentScope();
  if (scope && ["dial", "spawn", "listen", "call", "wait"].includes(deed)) waiting.add(scope);
  reportOnce(deed, subject.slice(0, IS_STEADY ? 2000 : 300), () => {
    const stack = pluginStack();
    // A tail call leaves no frame. The host prints nothing by itself in a plugin's scope, though it does the rest there.
    return stack || (scope && deed === "print") ? { stack } : undefined;
  });
}

/**
 * Notes where a function of the plugin's is, which its first probe tells without its being run.
 * @param {string} name That of the scope that it runs as.
 * @param {unknown} callback
 */
function noteFunction(name, callback) {
  if (typeof callback !== "function") return;
  reportOnce("define", name, () => {
    const probe = /__lab[0-9a-f]+\.hit\(([\de]+)\)/.exec(toString.call(callback));
    return { stack: pluginStack(), point: probe ? Number(probe[1]) : undefined };
  });
}

/** @param {object} scope */
const mayBeWaiting = (scope) => waiting.has(scope);

const forgetDeeds = () => reported.clear();

onReset(forgetDeeds);

module.exports = { forgetDeeds, mayBeWaiting, noteDeed, noteFunction };
