import { spawn, spawnSync } from "node:child_process";

/** @typedef {{ cwd?: string, env?: Record<string, string | undefined>, timeoutMs?: number }} RunOptions */
/** @typedef {{ code: number | null, signal: string | null, stdout: string, stderr: string, ok: boolean, command: string }} RunResult */

/** @param {RunOptions} options */
function spawnOptions({ cwd, env, timeoutMs = 120_000 }) {
  return { cwd, env: { ...process.env, ...env }, timeout: timeoutMs, killSignal: /** @type {const} */ ("SIGKILL") };
}

/** @type {(words: string[], ending: Omit<RunResult, "ok" | "command">) => RunResult} */
const result = (words, ending) => ({ ...ending, ok: ending.code === 0, command: words.join(" ") });

/**
 * Runs a program to its end. A failure is in the result, never thrown.
 * @param {string} program
 * @param {string[]} [args]
 * @param {RunOptions} [options]
 */
export function run(program, args = [], options = {}) {
  const { status, signal, stdout, stderr, error } = spawnSync(program, args, { ...spawnOptions(options), encoding: "utf8", maxBuffer: 64 << 20 });
  return result([program, ...args], { code: status, signal, stdout: stdout ?? "", stderr: stderr || (error?.message ?? "") });
}

/**
 * The same as `run`, without blocking.
 * @param {string} program
 * @param {string[]} [args]
 * @param {RunOptions} [options]
 * @returns {Promise<RunResult>}
 */
export function runAsync(program, args = [], options = {}) {
  const child = spawn(program, args, { ...spawnOptions(options), stdio: ["ignore", "pipe", "pipe"] });
  const printed = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (printed.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (printed.stderr += text));
  return new Promise((resolve) => {
    child.on("error", (error) => resolve(result([program, ...args], { ...printed, code: null, signal: null, stderr: error.message })));
    child.on("close", (code, signal) => resolve(result([program, ...args], { ...printed, code, signal })));
  });
}
