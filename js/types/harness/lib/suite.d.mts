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
    /**
     * @param {string} name
     * @param {{ tier?: string } & Record<string, unknown>} [meta]
     */
    constructor(name: string, meta?: {
        tier?: string;
    } & Record<string, unknown>);
    /** @type {Result[]} */
    results: Result[];
    startedAt: string;
    name: string;
    meta: {
        tier?: string;
    } & Record<string, unknown>;
    /**
     * A throw fails the test, `{ __unverified: reason }` skips it, and any other value is kept as its detail.
     * @param {string} id
     * @param {() => any} body
     * @param {{ tier?: string, notes?: string }} [options]
     */
    test(id: string, body: () => any, options?: {
        tier?: string;
        notes?: string;
    }): Promise<Result>;
    /**
     * @param {string} id
     * @param {string} reason
     */
    skip(id: string, reason: string): Result;
    /** What `run` returns. */
    summary(): {
        suite: string;
        meta: {
            tier?: string;
        } & Record<string, unknown>;
        startedAt: string;
        finishedAt: string;
        counts: {
            pass: number;
            fail: number;
            skipped: number;
        };
        results: Result[];
    };
    #private;
}
/** @type {(value: unknown, message?: string) => void} */
export const assert: (value: unknown, message?: string) => void;
/** @type {(actual: unknown, expected: unknown, message?: string) => void} */
export const assertEquals: (actual: unknown, expected: unknown, message?: string) => void;
/** @type {(actual: unknown, expected: unknown, message?: string) => void} Compares as JSON, so prototypes do not count. */
export const assertDeepEqual: (actual: unknown, expected: unknown, message?: string) => void;
/** @type {(haystack: Haystack, needle: any, message?: string) => void} */
export const assertIncludes: (haystack: Haystack, needle: any, message?: string) => void;
/** @type {(haystack: Haystack, needle: any, message?: string) => void} */
export const assertNotIncludes: (haystack: Haystack, needle: any, message?: string) => void;
/** @type {(text: string, pattern: RegExp | string, message?: string) => void} */
export const assertMatch: (text: string, pattern: RegExp | string, message?: string) => void;
export type Result = {
    id: string;
    tier: string | null;
    status: "pass" | "fail" | "skipped";
    durationMs: number;
    error: string | null;
    detail: unknown;
    notes: string | null;
};
export type Haystack = string | readonly unknown[];
