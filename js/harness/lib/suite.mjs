import { inspect, isDeepStrictEqual } from "node:util";

/**
 * @typedef {object} Result
 * @property {string} id
 * @property {string | null} tier
 * @property {"pass" | "fail" | "skipped"} status
 * @property {number} durationMs
 * @property {string | null} error
 * @property {unknown} detail
 * @property {string | null} notes
 */

export class Suite {
  /** @type {Result[]} */
  results = [];
  startedAt = new Date().toISOString();

  /**
   * @param {string} name
   * @param {{ tier?: string } & Record<string, unknown>} [meta]
   */
  constructor(name, meta = {}) {
    this.name = name;
    this.meta = meta;
  }

  /**
   * A throw fails the test, `{ __unverified: reason }` skips it, and any other value is kept as its detail.
   * @param {string} id
   * @param {() => any} body
   * @param {{ tier?: string, notes?: string }} [options]
   */
  async test(id, body, options = {}) {
    const started = Date.now();
    /** @type {Partial<Result>} */
    let ending;
    try {
      const detail = await body();
      ending = detail?.__unverified ? { status: "skipped", notes: String(detail.__unverified) } : { detail: detail ?? null };
    } catch (error) {
      ending = { status: "fail", error: String(error instanceof Error ? error.stack : error) };
    }
    return this.#record(id, { ...options, ...ending, durationMs: Date.now() - started });
  }

  /**
   * @param {string} id
   * @param {string} reason
   */
  skip(id, reason) {
    return this.#record(id, { status: "skipped", notes: reason });
  }

  /** What `run` returns. */
  summary() {
    const counts = { pass: 0, fail: 0, skipped: 0 };
    for (const { status } of this.results) counts[status] += 1;
    const { name: suite, meta, startedAt, results } = this;
    return { suite, meta, startedAt, finishedAt: new Date().toISOString(), counts, results };
  }

  /**
   * @param {string} id
   * @param {Partial<Result>} fields
   */
  #record(id, fields) {
    /** @type {Result} */
    const result = { id, tier: this.meta.tier ?? null, status: "pass", durationMs: 0, error: null, detail: null, notes: null, ...fields };
    this.results.push(result);
    return result;
  }
}

/** @typedef {string | readonly unknown[]} Haystack */

/** @param {unknown} value */
const show = (value) => inspect(value, { maxStringLength: 300, breakLength: Infinity });

/** @type {(holds: boolean, message: string | undefined, expectation: () => string) => void} */
function demand(holds, message, expectation) {
  if (!holds) throw new Error(`${message ? `${message}: ` : ""}expected ${expectation()}`);
}

/** @type {(value: unknown, message?: string) => void} */
export const assert = (value, message) => demand(Boolean(value), message, () => `a true value, got ${show(value)}`);

/** @type {(actual: unknown, expected: unknown, message?: string) => void} */
export const assertEquals = (actual, expected, message) => demand(actual === expected, message, () => `${show(expected)}, got ${show(actual)}`);

/** @param {unknown} value */
const asJson = (value) => (value === undefined ? value : JSON.parse(JSON.stringify(value)));

/** @type {(actual: unknown, expected: unknown, message?: string) => void} Compares as JSON, so prototypes do not count. */
export const assertDeepEqual = (actual, expected, message) =>
  demand(isDeepStrictEqual(asJson(actual), asJson(expected)), message, () => `${show(expected)}, got ${show(actual)}`);

/** @type {(haystack: Haystack, needle: any, message?: string) => void} */
export const assertIncludes = (haystack, needle, message) => demand(haystack.includes(needle), message, () => `${show(needle)} in ${show(haystack)}`);

/** @type {(haystack: Haystack, needle: any, message?: string) => void} */
export const assertNotIncludes = (haystack, needle, message) => demand(!haystack.includes(needle), message, () => `no ${show(needle)} in ${show(haystack)}`);

/** @type {(text: string, pattern: RegExp | string, message?: string) => void} */
export const assertMatch = (text, pattern, message) => demand(new RegExp(pattern).test(text), message, () => `${pattern} to match ${show(text)}`);
