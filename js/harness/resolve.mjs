// Modules import the helpers by a relative path into a `harness` folder, which need not exist beside them.
const HELPER = /(?:^|\/)harness\/(lib\/(?:suite|env|exec|opencode)\.mjs|mock-model-server\.mjs)$/;

/** @type {import("node:module").ResolveHook} */
export function resolve(specifier, context, next) {
  const helper = HELPER.exec(specifier)?.[1];
  return next(helper ? new URL(helper, import.meta.url).href : specifier, context);
}
