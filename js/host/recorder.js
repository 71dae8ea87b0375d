// Loads a plugin through a wrapper that notes what it registers, what of that runs, and edits that do not take.
import { starting } from "./recorded.js";
import { report } from "./report.cjs";

export { v1 } from "./recorder-v1.js";
export { v2 } from "./recorder-v2.js";

/** @typedef {Record<string, any>} Module */

/** @param {() => Promise<Module>} load */
export const importing = (load) => starting("import", load);

/** @param {any} plugin */
const isDefinition = (plugin) => typeof plugin === "object" && ["id", "server", "setup", "effect"].some((key) => plugin?.[key]);

/** @param {Module} module */
function hasV1Form(module) {
  /** @param {any} value */
  const isFactory = (value) => typeof value === "function" || typeof value?.server === "function";
  // V1 takes every export for a plugin, unless the default one is an object in the newer form.
  return isDefinition(module.default) ? isFactory(module.default) : Object.values(module).some(isFactory);
}

/**
 * In place of the plugin: says which generations it has a form for, and runs none of them.
 * @param {Module} module As V2 resolves the package.
 * @param {string | null} v1File The file that V1 takes, which may be another.
 */
export async function survey(module, v1File) {
  const v1 = hasV1Form(module) || (v1File !== null && (await import(v1File).then(hasV1Form, () => false)));
  report({ kind: "forms", v1, v2: isDefinition(module.default) && Boolean(module.default.setup ?? module.default.effect) });
  return { id: `lab-ci.survey.${crypto.randomUUID()}`, setup() {} };
}

/**
 * Imports a package as V2 does: its `./server` part, or else its main one.
 * @param {string} name
 * @param {string} folder Holds the package in its `node_modules`.
 * @returns {Promise<Module>}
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
