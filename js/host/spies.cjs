// Sees what a plugin asks of the runtime, and the failures that reach it by another way than a `catch` of its own.
const { EventEmitter } = require("node:events");
const { Socket } = require("node:net");
const { resolve } = require("node:path");
const { usesBun } = require("./clues.cjs");
const { noteDeed } = require("./deeds.cjs");
const { currentScope, note, noteFailure } = require("./errors.cjs");
const { asTheLabs } = require("./leftovers.cjs");
const { IS_STEADY, pluginStack, report } = require("./report.cjs");

/** @type {any} */
const bun = Reflect.get(globalThis, "Bun");

const SHELL_WORDS = /^(cd|command|echo|eval|exec|exit|export|false|for|if|case|while|until|set|source|test|true|type|ulimit|umask|unset|which|hash|read|trap|wait|kill|printf|pwd|time|\.)$/;

/**
 * Notes a program that a shell is about to look for in vain.
 * @param {string} program
 * @param {string} [searchPath]
 */
function noteShellProgram(program, searchPath = process.env.PATH) {
  noteDeed("spawn", program);
  if (bun && !SHELL_WORDS.test(program) && program !== "bun" && !bun.which(program, { PATH: searchPath })) noteMissing(program);
}

/** @param {string} program */
function noteMissing(program) {
  const stack = pluginStack();
  if (!stack) return;
  noteFailure({ name: "Error", code: "ENOENT", message: `spawn ${program} ENOENT`, path: program });
  report({ kind: "missing", program, stack });
}

/** @type {ProxyHandler<any>} `node:child_process` ends in these two functions as well. */
const spawning = {
  apply(spawn, self, values) {
    const [program, flag, script, ...more] = values[0]?.cmd ?? values[0] ?? [];
    noteDeed("spawn", [program, flag, script, ...more].join(" ").trim());
    const first = flag === "-c" && /(^|\/)(ba|da|z)?sh$/.test(program) && /^\s*([\w.+-]+)(\s|$)/.exec(script);
    if (first) noteShellProgram(first[1], (values[0].env ?? values[1]?.env)?.PATH);
    try {
      return Reflect.apply(spawn, self, values);
    } catch (/** @type {any} */ error) {
      // A folder to run in that is not there gives the same code.
      if (error?.code === "ENOENT" && !bun.which(program)) noteMissing(String(program));
      throw error;
    }
  },
};

/** @type {ProxyHandler<any>} */
const fetching = {
  apply: (fetch, self, values) =>
    Reflect.apply(fetch, self, values).catch((/** @type {unknown} */ error) => {
      noteFailure(error);
      throw error;
    }),
};

/**
 * Has a function of the runtime's note a deed before it runs.
 * @param {any} holder
 * @param {string} name
 * @param {import("./deeds.cjs").Kind} deed
 * @param {(...values: any[]) => unknown} subjectOf Gives no text for a call that is of no interest.
 */
function spyOn(holder, name, deed, subjectOf) {
  /** @type {ProxyHandler<any>} */
  const noting = {
    apply(original, self, values) {
      const subject = subjectOf(...values);
      if (typeof subject === "string") noteDeed(deed, subject);
      return Reflect.apply(original, self, values);
    },
  };
  holder[name] = new Proxy(holder[name], noting);
}

/** @param {unknown[]} values */
const printed = (...values) => values.filter((value) => typeof value === "string").join(" ");

/** @param {any} resource */
const hostOf = (resource) => URL.parse(resource instanceof Request ? resource.url : resource)?.hostname;

/**
 * Bun's shell, so that a comparison sees the whole command, even of a program that is missing.
 * @param {Function} shell
 */
function watchedShell(shell) {
  if (typeof shell !== "function") return shell;
  /** @type {(value: any) => string} */
  const asWords = (value) => (typeof value === "object" ? (Array.isArray(value) ? value.map(asWords).join(" ") : (value?.raw ?? "…")) : String(value));
  return new Proxy(shell, {
    apply(run, self, [parts, ...values]) {
      if (IS_STEADY && parts?.raw) noteDeed("spawn", String.raw(parts, ...values.map(asWords)).trim());
      return Reflect.apply(usesBun(run), self, [parts, ...values]);
    },
  });
}

function watchDeeds() {
  if (IS_STEADY) Reflect.set(bun, "$", watchedShell(bun.$));
  for (const level of ["log", "info", "debug", "warn", "error"]) spyOn(console, level, "print", printed);
  for (const stream of [process.stdout, process.stderr]) spyOn(stream, "write", "print", (text) => printed(text));
  spyOn(globalThis, "fetch", "dial", (resource) => (typeof resource === "symbol" ? undefined : hostOf(resource)));
  spyOn(Socket.prototype, "connect", "dial", (target, host) => (Array.isArray(target) ? target[0] : target)?.host ?? host);
  for (const name of ["serve", "listen"]) spyOn(bun, name, "listen", (options) => `${options?.port}`);
  spyOn(bun, "write", "write", (path) => (typeof path === "string" ? resolve(path) : undefined));
  spyOn(Math, "random", "draw", () => (currentScope()?.name.startsWith("tool ") ? "" : undefined));
}

function watchHost() {
  bun.spawn = new Proxy(bun.spawn, spawning);
  bun.spawnSync = new Proxy(bun.spawnSync, spawning);
  globalThis.fetch = new Proxy(fetch, fetching);
  const { emit } = EventEmitter.prototype;
  /** @type {(name: string | symbol, ...values: unknown[]) => boolean} */
  EventEmitter.prototype.emit = function (name, ...values) {
    if (name === "error") noteFailure(values[0]);
    return emit.call(this, name, ...values);
  };
  process.on("uncaughtExceptionMonitor", (error) => note("raised", error));
}

if (bun) {
  asTheLabs(watchHost);
  asTheLabs(watchDeeds);
}

module.exports = { noteShellProgram, watchedShell };
