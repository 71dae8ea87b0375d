// The recorder for V2: it gives the plugin a context that notes each registration.
import { noteDeed, noteFunction } from "./deeds.cjs";
import { note, within } from "./errors.cjs";
import { learntOptions } from "./learning.cjs";
import { asTheLabs } from "./leftovers.cjs";
import { claim, claimingEditor } from "./providers.js";
import { firing, noteHook, scoped, starting, withWatchedKeys } from "./recorded.js";
import { pluginStack, report } from "./report.cjs";
import { watchedCall } from "./sdk.js";

/** @typedef {(...values: any[]) => any} Callable */

/** @type {Record<string, string>} What a plugin adds to these domains has functions that no step of the lab's sets off. */
const HANDLER_HOLDERS = { websearch: "web search provider", vcs: "vcs", worktree: "worktree strategy" };

/**
 * @template {object} T
 * @param {T} object
 * @param {(key: string, value: any) => unknown} replace
 */
const view = (object, replace) => new Proxy({ ...object }, { get: (_, key) => replace(String(key), Reflect.get(object, key)) });

/**
 * A copy that tells of each of its functions, and of whether that runs.
 * @param {string} holder Such as `rpc notes`.
 * @param {Record<string, unknown>} handlers
 */
function recordedHandlers(holder, handlers) {
  const watched = Object.entries(handlers ?? {}).flatMap(([key, handler]) => {
    if (typeof handler !== "function") return [];
    const name = `${key} of ${holder}`;
    report({ kind: "served", name, fired: false });
    noteFunction(`handler ${name}`, handler);
    /** @type {Callable} */
    const run = (...values) => {
      report({ kind: "served", name, fired: true });
      return within(`handler ${name}`, () => handler.apply(handlers, values));
    };
    return [[key, run]];
  });
  return Object.setPrototypeOf({ ...handlers, ...Object.fromEntries(watched) }, Object.getPrototypeOf(handlers ?? {}));
}

/**
 * @param {string} domain
 * @param {any} definition What is given to the `add` of that domain's editor.
 */
function added(domain, definition) {
  const holder = HANDLER_HOLDERS[domain];
  return holder ? recordedHandlers(`${holder} ${definition?.id}`, definition) : scoped(`${domain} ${definition?.name}`, definition);
}

/**
 * @param {string} domain
 * @param {Callable} transform
 * @returns {Callable}
 */
function notingLateEdits(domain, transform) {
  noteFunction(`transform ${domain}`, transform);
  return (editor) => {
    let returned = false;
    const watched = view(claimingEditor(domain, editor), (method, value) => {
      if (typeof value !== "function" || /^(list|get)/.test(method)) return value;
      return (/** @type {any[]} */ ...values) => {
        if (returned) report({ kind: "late", edit: `the ${domain} editor's ${method}`, stack: pluginStack() ?? "" });
        return value.apply(editor, method === "add" ? [added(domain, values[0])] : values);
      };
    });
    const result = within(`transform ${domain}`, () => transform(watched));
    returned = true;
    return result;
  };
}

/**
 * @param {string} domain
 * @param {any} api
 */
function recordingDomain(domain, api) {
  /** @type {Record<string, Callable>} */
  const registering = {
    hook(name, callback, ...rest) {
      claim(rest[0]?.providerID);
      noteHook(`${domain}.${name}`, callback);
      return api.hook(name, firing(`${domain}.${name}`, withWatchedKeys(`${domain}.${name}`, callback)), ...rest);
    },
    transform: (callback, ...rest) => api.transform(notingLateEdits(domain, callback), ...rest),
    subscribe(...values) {
      report({ kind: "hook", hook: "event", fired: true });
      return api.subscribe(...values);
    },
  };
  return view(api, (key, value) => {
    if (typeof value !== "function") return value;
    return Object.hasOwn(registering, key) ? registering[key] : watchedCall(`${domain}.${key}`, value.bind(api));
  });
}

/** @param {any} rpc A function, with `register` on it. */
function recordingRpc(rpc) {
  /** @type {Callable} */
  const register = (definition, handlers) => rpc.register(definition, recordedHandlers(`rpc ${definition?.id}`, handlers));
  return new Proxy(rpc, { get: (_, key) => (key === "register" ? register : Reflect.get(rpc, key)) });
}

/** @param {any} storage */
function recordingStorage(storage) {
  /** @type {Callable} */
  const set = (...values) => {
    noteDeed("store", "");
    return storage.set(...values);
  };
  return view(storage, (key, value) => (key === "set" ? set : value));
}

/** @param {object} context */
function recordingContext(context) {
  /** @param {any} api */
  const isDomain = (api) => [api?.hook, api?.transform, api?.subscribe].some((method) => typeof method === "function");
  return view(context, (domain, api) => {
    if (domain === "options") {
      report({ kind: "options" });
      return learntOptions(api);
    }
    if (domain === "rpc" && api) return recordingRpc(api);
    if (domain === "storage" && api) return recordingStorage(api);
    return isDomain(api) ? recordingDomain(domain, api) : api;
  });
}

/** @param {unknown} cleanup What a setup gave. */
function recordedCleanup(cleanup) {
  noteFunction("cleanup", cleanup);
  return typeof cleanup === "function" ? () => within("cleanup", () => cleanup()) : cleanup;
}

/** @param {unknown} error */
const noteRejection = (error) => note("raised", error);

/** @param {Record<string, any>} module */
export function v2({ default: plugin }) {
  const key = plugin?.effect ? "effect" : "setup";
  // The host says best what is wrong with anything else.
  if (typeof plugin?.[key] !== "function") return plugin;
  noteFunction("setup", plugin[key]);
  /** @param {object} context */
  function start(context) {
    const result = starting("setup", () => plugin[key](recordingContext(context)));
    return result instanceof Promise ? result.then(recordedCleanup) : recordedCleanup(result);
  }
  if (!process.listeners("unhandledRejection").includes(noteRejection)) asTheLabs(() => process.on("unhandledRejection", noteRejection));
  return { id: plugin.id, [key]: start };
}
