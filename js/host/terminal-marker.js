// The lab's two plugins in the terminal interface. The host loads each plugin under test by its package name. The first
// marker imports the same module and puts a watcher around its function; the last one takes the agent's orders.
import { advance } from "./advance.js";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { noteFunction } from "./deeds.cjs";
import { onOrder } from "./orders.js";
import { KEPT } from "./report.cjs";
import { Watcher, tell, tour, watchStrayErrors } from "./terminal-watch.js";
import "./timers.js";

/**
 * @typedef {object} Renderer
 * @property {number} width
 * @property {number} height
 * @property {() => void} requestRender
 * @property {(process: () => void) => void} addPostProcessFn
 * @property {(process: () => void) => void} removePostProcessFn
 */
/**
 * @typedef {object} Controls
 * @property {Renderer} renderer
 * @property {() => void} closeDialogs
 * @property {() => void} showHome
 * @property {(session: string) => void} showSession
 * @property {(pluginId: string, route: string) => void} showRoute
 * @property {(command: string) => void} run
 * @property {() => string[]} commands Those that a user could run now.
 * @property {(command: string) => string[]} keysOf
 */
/**
 * @typedef {object} Dialect
 * @property {string} entry The function of a plugin that this host calls.
 * @property {(watcher: Watcher, start: (...values: any[]) => unknown, context: any, ...more: unknown[]) => unknown} start
 * @property {(context: any) => Controls} controls
 */
/**
 * @typedef {object} Installed
 * @property {string} name
 * @property {string} package
 * @property {string} root
 * @property {string | null} specifier What the host imports, if it finds any code.
 * @property {string[]} themes The names of its themes, if the package has nothing else.
 */
/** @typedef {{ id: number, action: string, name: string, pluginId: string }} Order */

/** A command may have handed the terminal to another program, and then nothing is drawn. */
const LONGEST_DRAWING_MS = 2000;

/** @type {Watcher[]} */
const watchers = [];
/** @type {((context: any) => Promise<void>)[]} For the last marker, by when the host has installed every theme. */
const themeChecks = [];

/**
 * A package of themes has no function to watch, so the host's list of themes stands for its setup.
 * @param {Watcher} watcher
 * @param {Installed} installed
 */
function adoptThemes(watcher, installed) {
  watcher.tell({ type: "imported", id: installed.package, forms: { v1: true, v2: false } });
  /** @param {{ has(name: string): boolean }} listed */
  const check = (listed) => {
    const missing = installed.themes.filter((theme) => !listed.has(theme));
    if (missing.length > 0) throw new Error(`the host did not install the theme ${missing.join(", ")}`);
  };
  // The watcher has told of the error.
  themeChecks.push(({ theme }) => watcher.call({ kind: "setup" }, async () => check(theme)).catch(() => {}));
}

/**
 * @param {Dialect} dialect
 * @param {Watcher} watcher
 * @param {Installed} installed
 */
async function adopt(dialect, watcher, installed) {
  const { specifier } = installed;
  if (specifier === null) return installed.themes.length > 0 ? adoptThemes(watcher, installed) : undefined;
  // An author may freeze the definition, and then no watcher could be put in it.
  const { freeze } = Object;
  Object.freeze = (/** @type {any} */ value) => (typeof value?.[dialect.entry] === "function" && "id" in value ? value : freeze(value));
  /** @type {Record<string, any> | undefined} */
  let plugin;
  try {
    const load = async () => import(Reflect.get(globalThis, "Bun").resolveSync(specifier, installed.root));
    plugin = (await watcher.call({ kind: "import" }, load)).default;
  } catch {
    return;
  } finally {
    Object.freeze = freeze;
  }
  const isDefinition = typeof plugin === "object";
  const id = typeof plugin?.id === "string" ? plugin.id : undefined;
  const forms = { v1: isDefinition && typeof plugin?.tui === "function", v2: isDefinition && Boolean(id) && typeof plugin?.setup === "function" };
  watcher.tell({ type: "imported", id, forms });
  const start = plugin?.[dialect.entry];
  if (!plugin || typeof start !== "function") return;
  noteFunction("setup", start);
  /** @type {(context: unknown, ...more: unknown[]) => unknown} */
  const value = (context, ...more) => dialect.start(watcher, start.bind(plugin), context, ...more);
  if (!Reflect.defineProperty(plugin, dialect.entry, { value })) watcher.tell({ type: "unwatchable" });
}

/**
 * @param {Dialect} dialect
 * @param {import("./terminal-watch.js").Solid} solid
 * @param {Installed[]} plugins
 */
export async function first(dialect, solid, plugins) {
  watchStrayErrors();
  for (const installed of plugins) {
    const watcher = new Watcher(installed.name, solid);
    watchers.push(watcher);
    await adopt(dialect, watcher, installed);
  }
  return { id: "lab-ci.terminal.first", [dialect.entry]: async () => {} };
}

/** The host swaps its own Solid and OpenTUI in for the plain imports, so a module of either that ran is a second copy. */
function tellOfCopies() {
  const evaluated = Object.keys(createRequire(import.meta.url).cache).filter((path) => path.startsWith(KEPT));
  for (const watcher of watchers) {
    const isOwn = (/** @type {string} */ path) => path.slice(KEPT.length).split(/[+/]/)[0] === watcher.plugin;
    for (const file of evaluated.filter(isOwn)) {
      const library = file.match(/\/node_modules\/(solid-js|@opentui\/(?:solid|core))\//)?.[1];
      if (library) watcher.tell({ type: "copy", library, file });
      else if (holdsSolid(file)) watcher.tell({ type: "copy", library: "solid-js", file });
    }
  }
}

/** @param {string} file */
function holdsSolid(file) {
  try {
    // Fields of Solid's signals, which no minifier renames.
    const text = readFileSync(file, "latin1");
    return text.includes(".observerSlots") && text.includes(".sourceSlots");
  } catch {
    return false;
  }
}

/** @param {Renderer} renderer */
function nextFrame(renderer) {
  return new Promise((drawn) => {
    // The renderer writes the frame out just after it has called this.
    const finish = () =>
      setImmediate(() => {
        clearTimeout(timer);
        renderer.removePostProcessFn(finish);
        drawn(undefined);
      });
    const timer = setTimeout(finish, LONGEST_DRAWING_MS).unref();
    renderer.addPostProcessFn(finish);
    renderer.requestRender();
  });
}

/**
 * @param {Controls} controls
 * @param {Order} order
 */
async function obey(controls, { id, action, name, pluginId }) {
  if (["home", "session", "route", "close"].includes(action)) controls.closeDialogs();
  tour.isOpeningRoute = action === "route";
  if (action === "home") controls.showHome();
  if (action === "session") controls.showSession(name);
  if (action === "route") controls.showRoute(pluginId, name);
  if (action === "run") controls.run(name);
  if (action === "inspect") tellOfCopies();
  await nextFrame(controls.renderer);
  tour.isOpeningRoute = false;
  const commands = Object.fromEntries(controls.commands().map((command) => [command, controls.keysOf(command)]));
  tell({ type: "obeyed", id, commands, size: { columns: controls.renderer.width, rows: controls.renderer.height } });
}

/** @param {Dialect} dialect */
export function last(dialect) {
  /** @type {Controls | undefined} */
  let controls;
  /** @param {string} text */
  const take = (text) => {
    /** @type {Order} */
    const order = JSON.parse(text);
    // What went wrong is on the screen, or has been told by a watcher.
    if (controls) obey(controls, order).catch(() => tell({ type: "obeyed", id: order.id, commands: {} }));
  };
  // V2 sets every plugin up again when its server's list of plugins arrives.
  const start = async (/** @type {unknown} */ context) => {
    onOrder("terminal", take);
    onOrder("advance-terminal", (text) => void advance(JSON.parse(text)));
    controls = dialect.controls(context);
    if (dialect.entry === "tui") await Promise.all(themeChecks.map((check) => check(context)));
    tell({ type: "ready" });
  };
  return { id: "lab-ci.terminal.last", [dialect.entry]: start };
}
