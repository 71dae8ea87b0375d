// Watches the code that a plugin gives the terminal interface. The host hides most of what goes wrong there: it shows a
// toast for a few seconds, or writes to a console that nobody opens.
import { ownTime } from "./clock.js";
import { noteDeed } from "./deeds.cjs";
import { within } from "./errors.cjs";
import { isObject } from "./peek.cjs";
import { KEPT, report } from "./report.cjs";

/** @typedef {(...values: any[]) => any} Callable */
/** @typedef {{ kind: "import" | "setup" | "slot" | "route" | "command" | "cleanup", name?: string }} Place */
/**
 * The host's own copy of Solid.
 * @typedef {object} Solid
 * @property {(run: () => unknown, handle: (error: unknown) => void) => unknown} catchError
 * @property {(run: () => unknown) => { toArray(): unknown[] }} children
 * @property {(run: () => void) => void} createComputed
 */

/** A slot may be drawn again with every key. */
const MOST_CALLS_TOLD = 200;

/** @type {WeakSet<object>} */
const told = new WeakSet();

/** What the lab is doing to the interface. */
export const tour = { isOpeningRoute: false };

/**
 * `src/agent/terminal/events.rs` reads this.
 * @param {{ type: string } & Record<string, unknown>} event
 */
export const tell = (event) => report({ kind: "terminal", event });

/** @param {any} error */
export function errorText(error) {
  if (!isObject(error)) return String(error);
  const frames = String(error.stack ?? "").match(/\n {4}at .*/g) ?? [];
  const message = error.message ?? error.data?.message ?? "";
  return `${error.name ?? "Error"}: ${String(message).slice(0, 2000)}${frames.join("")}`;
}

/**
 * Whether nothing has been said of this error yet.
 * @param {unknown} error
 */
function isNews(error) {
  return !isObject(error) || (!told.has(error) && Boolean(told.add(error)));
}

/**
 * @template {object} T
 * @param {T} object
 * @param {Record<string, unknown>} members In place of the object's own. The others are read when they are used.
 * @returns {T}
 */
export function overlay(object, members) {
  return new Proxy(object, { get: (_, key) => (Object.hasOwn(members, key) ? Reflect.get(members, key) : Reflect.get(object, key)) });
}

export class Watcher {
  /** @type {Map<string, number>} */
  #calls = new Map();
  /** @type {Set<string>} */
  #registered = new Set();

  /**
   * @param {string} plugin
   * @param {Solid} solid
   */
  constructor(plugin, solid) {
    this.plugin = plugin;
    this.solid = solid;
  }

  /** @param {{ type: string } & Record<string, unknown>} event */
  tell(event) {
    tell({ ...event, plugin: this.plugin });
  }

  /**
   * For what a plugin may register again whenever a signal changes.
   * @param {{ type: string } & Record<string, unknown>} event
   */
  tellOnce(event) {
    const key = JSON.stringify(event);
    if (!this.#registered.has(key)) this.tell(event);
    this.#registered.add(key);
  }

  /** @param {Place} place */
  #register(place) {
    this.tellOnce({ type: "registered", place });
    noteDeed("define", `${place.kind} ${place.name ?? ""}`.trim());
  }

  /**
   * @param {Place} place
   * @param {unknown} error
   * @param {boolean} lacksData
   */
  #failed(place, error, lacksData = false) {
    if (isNews(error)) this.tell({ type: "failed", place, error: errorText(error), lacksData });
  }

  /**
   * Tells of the start of the call, of its end and of its error.
   * @template T
   * @param {Place} place
   * @param {() => T} callback
   * @param {() => boolean} lacksData
   * @returns {T}
   */
  call(place, callback, lacksData = () => false) {
    const scope = `${place.kind} ${place.name ?? ""}`.trim();
    const count = (this.#calls.get(scope) ?? 0) + 1;
    this.#calls.set(scope, count);
    const startedAt = ownTime();
    /** @param {"entered" | "left"} type */
    const mark = (type) => count <= MOST_CALLS_TOLD && this.tell({ type, place, tookMs: Math.max(0, Math.round(ownTime() - startedAt)) });
    /** @type {(error: unknown) => never} */
    const rethrow = (error) => {
      this.#failed(place, error, lacksData());
      mark("left");
      throw error;
    };
    /** @type {(value: any) => any} */
    const leave = (value) => {
      mark("left");
      return value;
    };
    mark("entered");
    let result;
    try {
      result = within(scope, callback);
    } catch (error) {
      rethrow(error);
    }
    return result instanceof Promise ? /** @type {T} */ (result.then(leave, rethrow)) : leave(result);
  }

  /**
   * @param {Place} place
   * @param {any} callback
   * @returns {Callable}
   */
  watched(place, callback) {
    if (typeof callback !== "function") return callback;
    this.#register(place);
    return (...values) => this.call(place, () => callback(...values));
  }

  /**
   * For a slot or a route. What it draws may throw later, when a signal changes, and Solid hands that to a boundary.
   * @param {Place} place
   * @param {any} render
   * @param {boolean} refusesText The host refuses bare text here, and says so only in a toast.
   * @returns {Callable}
   */
  drawn(place, render, refusesText) {
    if (typeof render !== "function") return render;
    this.#register(place);
    return (...values) => {
      // The lab opens a route with no data, where the plugin itself might always give some.
      let lacksData = false;
      if (place.kind === "route" && tour.isOpeningRoute) {
        /** @type {(input: object, key: string | symbol) => unknown} */
        const get = (input, key) => {
          lacksData ||= key === "data" || key === "params";
          return Reflect.get(input, key);
        };
        values[0] = new Proxy(values[0], { get });
      }
      /** @type {unknown[]} */
      const thrown = [];
      const draw = () => {
        try {
          const drawing = this.call(place, () => render(...values), () => lacksData);
          return refusesText ? this.#withoutText(place, drawing) : drawing;
        } catch (error) {
          return void thrown.push(error);
        }
      };
      const result = this.solid.catchError(draw, (error) => {
        this.#failed(place, error, lacksData);
        if (!lacksData) throw error;
      });
      if (thrown.length > 0 && !lacksData) throw thrown[0];
      return result;
    };
  }

  /**
   * @param {Place} place
   * @param {unknown} drawing
   */
  #withoutText(place, drawing) {
    const resolved = this.solid.children(() => drawing);
    this.solid.createComputed(() => {
      const text = resolved.toArray().find((child) => typeof child === "string" || typeof child === "number");
      if (text !== undefined) this.#failed(place, `it drew the bare text ${JSON.stringify(text)}, which must be inside <text>`);
    });
    return resolved;
  }
}

/** Errors outside any watched call. The renderer has handlers of its own, so these change nothing. */
export function watchStrayErrors() {
  for (const event of ["uncaughtException", "unhandledRejection"]) {
    process.on(event, (error) => isNews(error) && tell({ type: "uncaught", error: errorText(error) }));
  }
  const hiddenConsole = Reflect.get(globalThis, Symbol.for("@opentui/core/singleton"))?.TerminalConsoleCache;
  hiddenConsole?.on("entry", (/** @type {[Date, string, unknown[]]} */ [, level, values]) => {
    if (level !== "ERROR") return;
    const [first] = values;
    if (typeof first === "string" && first.startsWith("[tui.plugin] ")) tell({ type: "refused", message: first.slice(0, 2000) });
    const error = values.find((value) => value instanceof Error && value.stack?.includes(KEPT));
    // The renderer logs an uncaught error before the handler above gets it.
    if (error) setImmediate(() => isNews(error) && tell({ type: "logged", error: errorText(error) }));
  });
}
