// Watches a plugin's calls of the host's own API, whose refusals it may never look at.
import { noteDeed } from "./deeds.cjs";
import { noteFailure, noteOwnWords } from "./errors.cjs";
import { pluginStack, report } from "./report.cjs";

/** @typedef {(...values: any[]) => any} Callable */

/** @param {unknown} value */
function asText(value) {
  try {
    return (JSON.stringify(value) ?? "").slice(0, 1000);
  } catch {
    return "";
  }
}

/**
 * @param {string} call Such as `session.prompt`.
 * @param {Callable} method
 * @returns {Callable}
 */
export function watchedCall(call, method) {
  return (...values) => {
    if (call === "app.log" && values[0]?.body?.level === "error") noteOwnWords(String(values[0].body.message));
    if (call !== "app.log") noteDeed("call", call);
    const result = method(...values);
    if (!(result instanceof Promise)) return result;
    const stack = pluginStack() ?? "";
    /** @type {(error: any, isMalformed: boolean) => void} */
    const noteRefusal = (error, isMalformed) => {
      noteFailure(error);
      const reason = error?.data?.message ?? error?.message ?? asText(error);
      if (isMalformed) report({ kind: "refused", call, reason: String(reason), input: asText(values), stack });
    };
    return result.then(
      (answer) => {
        // V1's client gives an error back instead of throwing it.
        if (answer?.error && answer.response) noteRefusal(answer.error, answer.response.status === 400);
        return answer;
      },
      (error) => {
        noteRefusal(error, error?.name === "SchemaError" || error?.cause?.status === 400);
        throw error;
      },
    );
  };
}

/**
 * V1's client: groups of methods, some of them nested.
 * @template {object} T
 * @param {T} client
 * @returns {T}
 */
export function watchedClient(client, prefix = "") {
  return new Proxy(client, {
    get(target, key) {
      /** @type {any} */
      const value = Reflect.get(target, key);
      if (typeof key !== "string" || key.startsWith("_") || key in Object.prototype) return value;
      if (typeof value === "function") return watchedCall(prefix + key, value.bind(target));
      return value && typeof value === "object" ? watchedClient(value, `${prefix}${key}.`) : value;
    },
  });
}
