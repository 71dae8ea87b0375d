// Loads a plugin through a wrapper that notes each hook it registers, each one that fires, and edits that come too late.
import { report } from "./probe.js";

/** @typedef {(...values: any[]) => any} Callable */

/**
 * @param {string} hook
 * @param {Callable} callback
 * @returns {Callable}
 */
function recorded(hook, callback) {
  report({ kind: "hook", hook, fired: false });
  let fired = false;
  return (...values) => {
    if (!fired) report({ kind: "hook", hook, fired: true });
    fired = true;
    /** @type {(error: any) => never} */
    const rethrow = (error) => {
      report({ kind: "threw", hook, cause: String(error?.stack ?? error) });
      throw error;
    };
    try {
      const result = callback(...values);
      return result instanceof Promise ? result.catch(rethrow) : result;
    } catch (error) {
      return rethrow(error);
    }
  };
}

/**
 * @template {object} T
 * @param {T} object
 * @param {(key: string, value: any) => unknown} replace
 */
const view = (object, replace) => new Proxy({ ...object }, { get: (_, key) => replace(String(key), Reflect.get(object, key)) });

/**
 * @param {string} domain
 * @param {Callable} transform
 * @returns {Callable}
 */
function notingLateEdits(domain, transform) {
  return (editor) => {
    let returned = false;
    const watched = view(editor, (method, value) => {
      if (typeof value !== "function" || /^(list|get)/.test(method)) return value;
      return (/** @type {unknown[]} */ ...values) => {
        if (returned) report({ kind: "late", edit: `the ${domain} editor's ${method}` });
        return value.apply(editor, values);
      };
    });
    const result = transform(watched);
    returned = true;
    return result;
  };
}

/**
 * @param {string} domain
 * @param {any} api
 */
function recordingDomain(domain, api) {
  /** @type {Callable} */
  const hook = (name, callback, ...rest) => api.hook(name, recorded(`${domain}.${name}`, callback), ...rest);
  /** @type {Callable} */
  const transform = (callback, ...rest) => api.transform(notingLateEdits(domain, callback), ...rest);
  return view(api, (key, value) => {
    if (typeof value !== "function") return value;
    if (key === "hook") return hook;
    return key === "transform" ? transform : value;
  });
}

/** @param {object} context */
function recordingContext(context) {
  return view(context, (domain, api) =>
    typeof api?.hook === "function" || typeof api?.transform === "function" ? recordingDomain(domain, api) : api,
  );
}

/**
 * Imports a package as the host does: its `./server` part, or else its main one.
 * @param {string} name
 * @param {string} folder Holds the package in its `node_modules`.
 * @returns {Promise<Record<string, any>>}
 */
export function importPlugin(name, folder) {
  const { resolveSync } = Reflect.get(globalThis, "Bun");
  for (const specifier of [`${name}/server`, name]) {
    try {
      return import(resolveSync(specifier, folder));
    } catch {
      continue;
    }
  }
  return import(`${folder}/node_modules/${name}`);
}

/** @param {Record<string, any>} module */
export function v2({ default: plugin }) {
  const key = "effect" in plugin ? "effect" : "setup";
  return { id: plugin.id, [key]: (/** @type {object} */ context) => plugin[key](recordingContext(context)) };
}

const V1_TABLES = ["tool", "auth", "provider"];

/** @param {any} value */
const holdsCode = (value) => Object.values(value ?? {}).some((it) => typeof (it?.execute ?? it) === "function");

/** @param {Record<string, any>} module */
export function v1(module) {
  /** @type {Callable[]} */
  const factories = module.default?.server ? [module.default.server] : [...new Set(Object.values(module).map((it) => it.server ?? it))];
  /** @param {unknown[]} values */
  async function server(...values) {
    /** @type {Record<string, any>} */
    const merged = {};
    // The host calls an exported helper as a plugin too, and a helper may hand its argument back.
    const given = [values[0], ...Object.values(values[0] ?? {})];
    for (const factory of factories) {
      const hooks = await factory(...values);
      for (const [name, value] of Object.entries(hooks ?? {})) {
        if (given.includes(value)) continue;
        const earlier = merged[name];
        if (typeof value !== "function") {
          // Hooks or tools under a key that the host does not read.
          if (!V1_TABLES.includes(name) && holdsCode(value)) report({ kind: "hook", hook: name, fired: false });
          merged[name] = typeof value === "object" ? { ...earlier, ...value } : value;
          continue;
        }
        merged[name] = recorded(name, async (...event) => {
          await earlier?.(...event);
          return value.apply(hooks, event);
        });
      }
    }
    return merged;
  }
  return { id: "lab-ci.recorder", server };
}
