/**
 * Runs a program to its end. A failure is in the result, never thrown.
 * @param {string} program
 * @param {string[]} [args]
 * @param {RunOptions} [options]
 */
export function run(program: string, args?: string[], options?: RunOptions): RunResult;
/**
 * The same as `run`, without blocking.
 * @param {string} program
 * @param {string[]} [args]
 * @param {RunOptions} [options]
 * @returns {Promise<RunResult>}
 */
export function runAsync(program: string, args?: string[], options?: RunOptions): Promise<RunResult>;
export type RunOptions = {
    cwd?: string;
    env?: Record<string, string | undefined>;
    timeoutMs?: number;
};
export type RunResult = {
    code: number | null;
    signal: string | null;
    stdout: string;
    stderr: string;
    ok: boolean;
    command: string;
};
