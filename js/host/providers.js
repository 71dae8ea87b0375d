// The recorder's part for auth and providers: it notes which providers a plugin has to do with, and runs each of its
// login and request functions as a scope of its own.
import { within } from "./errors.cjs";
import { onOrder } from "./orders.js";
import { report } from "./report.cjs";

/** @typedef {(...values: any[]) => any} Callable */
/** @typedef {{ type: string, label: string, authorize?: Callable }} V1Method */
/** @typedef {{ provider: string, loader?: Callable, methods?: V1Method[] }} V1Auth */

/** @type {Map<string, V1Method[]>} By provider. */
const v1Methods = new Map();

/**
 * @param {unknown} id
 * @param {{ method?: string, defines?: boolean, seesReplies?: boolean, namesPackage?: boolean, checksKey?: boolean }} [facts]
 */
export function claim(id, facts) {
  if (typeof id === "string") report({ kind: "provider", id, ...facts });
}

/**
 * A copy whose functions run as scopes, and so do the `fetch` and the `callback` that they give.
 * @param {any} holder
 * @param {string[]} names
 */
function withScopes(holder, names) {
  const present = names.filter((name) => typeof holder?.[name] === "function");
  if (present.length === 0 || Object.getPrototypeOf(holder) !== Object.prototype) return holder;
  /** @type {(name: string) => Callable} */
  const scoped = (name) => (...values) => {
    const result = within(`auth ${name}`, () => holder[name](...values));
    return result instanceof Promise ? result.then((given) => withScopes(given, ["fetch", "callback"])) : result;
  };
  return { ...holder, ...Object.fromEntries(present.map((name) => [name, scoped(name)])) };
}

/**
 * Does what `opencode auth login` does with a key method's `authorize`, which the server never calls.
 * @param {string} order
 */
async function checkKey(order) {
  const { provider, index, answers } = JSON.parse(order);
  try {
    const result = await v1Methods.get(provider)?.[index]?.authorize?.(answers);
    report({ kind: "checked", ...(result?.type === "success" ? { key: result.key, metadata: result.metadata } : { error: "it refused the key" }) });
  } catch (/** @type {any} */ error) {
    report({ kind: "checked", error: String(error?.stack ?? error) });
  }
}

/** @param {V1Auth} auth */
export function recordedAuth(auth) {
  claim(auth.provider, { seesReplies: Boolean(auth.loader) });
  if (!Array.isArray(auth.methods)) return withScopes(auth, ["loader"]);
  const methods = auth.methods.map((method) => withScopes(method, ["authorize"]));
  v1Methods.set(auth.provider, methods);
  for (const method of methods) {
    const checksKey = method?.type === "api" && Boolean(method.authorize);
    claim(auth.provider, { method: method?.label, checksKey });
    if (checksKey) onOrder("authorize", checkKey);
  }
  return withScopes({ ...auth, methods }, ["loader"]);
}

/** @param {{ id: string, models?: Callable }} provider */
export function recordedProvider(provider) {
  claim(provider.id);
  return withScopes(provider, ["models"]);
}

/**
 * @param {Callable} hook V1's `config`.
 * @returns {Callable}
 */
export function claimingConfigured(hook) {
  /** @param {unknown} provider */
  const fingerprint = (provider) => Reflect.get(globalThis, "Bun").inspect(provider, { depth: 6 });
  return async (settings) => {
    const before = new Map(Object.entries(settings.provider ?? {}).map(([id, provider]) => [id, fingerprint(provider)]));
    await hook(settings);
    for (const [id, provider] of Object.entries(settings.provider ?? {})) {
      if (before.get(id) === fingerprint(provider)) continue;
      const { npm, models, options } = provider ?? {};
      claim(id, { defines: Boolean(npm ?? options?.baseURL), namesPackage: Boolean(npm && models), seesReplies: Boolean(options?.fetch) });
    }
  };
}

/**
 * A copy of an editor's methods in which each of `replaced` is used instead.
 * @param {any} editor
 * @param {Record<string, unknown>} replaced
 */
const overlaid = (editor, replaced) => new Proxy({ ...editor }, { get: (_, key) => Reflect.get(Object.hasOwn(replaced, key) ? replaced : editor, key) });

/**
 * @param {string} domain
 * @param {any} editor That of one of V2's transforms.
 */
export function claimingEditor(domain, editor) {
  /** @type {(holder: any, name: string) => Callable} */
  const byId = (holder, name) => (id, ...rest) => {
    const defines = !editor.get(id);
    claim(id, { defines });
    const result = holder[name](id, ...rest);
    if (defines && editor.get(id)?.provider?.package) claim(id, { namesPackage: true });
    return result;
  };
  /** @type {Callable} */
  const add = (input) => {
    claim(input?.info?.id, { defines: true, namesPackage: Boolean(input?.info?.package) });
    return editor.add(input);
  };
  /** @type {Callable} */
  const register = (input) => {
    claim(input?.integrationID, { method: input?.method?.id ?? input?.method?.type });
    return editor.method.update(withScopes(input, ["authorize", "refresh"]));
  };
  if (domain === "integration") return overlaid(editor, { method: overlaid(editor.method, { update: register }) });
  if (domain !== "provider") return editor;
  const models = overlaid(editor.models, { set: byId(editor.models, "set"), update: byId(editor.models, "update") });
  return overlaid(editor, { add, update: byId(editor, "update"), models });
}
