// Sets a V1 plugin up in Node, with no `Bun` and no `$` as in V1's desktop app, and calls its hooks and tools. No host
// is there, so only an error that comes of the missing Bun counts. Those are written to the third argument.
import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

/** @typedef {{ within: string, error: string }} Failure */

const [entry, callsFile, outcomeFile] = process.argv.slice(2);
const PATIENCE_MS = 1000;
const SHELL_WAS_USED = "lab-ci: the shell was used";
/** @type {{ tool: string, input: object }[]} */
const calls = JSON.parse(readFileSync(callsFile, "utf8"));
const [directory, sessionID, callID] = [process.cwd(), "ses_lab", "call_lab"];

/** @type {any} Each method of it answers that there is nothing. */
const client = new Proxy(() => {}, { get: (_, key) => (key === "then" ? undefined : client), apply: async () => ({ data: [] }) });

/** @returns {[string, ...object[]][]} */
const hookCalls = () => [
  ["config", {}],
  ["event", { event: { type: "session.created", properties: { sessionID, info: { id: sessionID, directory } } } }],
  ["chat.message", { sessionID }, { message: { id: "msg_lab", sessionID, role: "user" }, parts: [{ type: "text", text: "lab-sample" }] }],
  ["experimental.chat.system.transform", { sessionID, model: { id: "mock-1" } }, { system: [""] }],
  ["shell.env", { cwd: directory, sessionID, callID }, { env: {} }],
  ["tool.execute.before", { tool: "bash", sessionID, callID }, { args: { command: "echo lab-sample" } }],
  ["tool.execute.after", { tool: "bash", sessionID, callID, args: { command: "echo lab-sample" } }, { title: "", output: "", metadata: {} }],
  ["event", { event: { type: "session.idle", properties: { sessionID } } }],
];

/**
 * @param {(input: object) => any} factory
 * @param {unknown} shell
 */
async function failuresOf(factory, shell) {
  /** @type {Failure[]} */
  const failures = [];
  /** @type {(within: string, call: () => unknown) => Promise<any>} */
  const attempt = (within, call) =>
    Promise.race([(async () => call())().catch((error) => void failures.push({ within, error: String(error?.stack ?? error) })), sleep(PATIENCE_MS)]);
  const input = { client, $: shell, directory, worktree: directory, project: { id: "lab", worktree: directory }, serverUrl: new URL("http://127.0.0.1:1") };
  const hooks = (await attempt("setup", () => factory(input))) ?? {};
  for (const [name, ...values] of hookCalls()) await attempt(`hook ${name}`, () => hooks[name]?.(...values));
  const context = { sessionID, messageID: "msg_lab", agent: "build", directory, worktree: directory, abort: new AbortController().signal, metadata() {}, async ask() {} };
  await Promise.all(calls.map(({ tool, input }) => attempt(`tool ${tool}`, () => hooks.tool?.[tool]?.execute(input, context))));
  return failures;
}

/** @type {any} Each command of it succeeds, and prints nothing. */
const idleShell = new Proxy(() => {}, {
  get(_, key) {
    const output = { stdout: Buffer.alloc(0), stderr: Buffer.alloc(0), exitCode: 0, text: () => "" };
    return key === "then" ? (/** @type {Function} */ resolve) => resolve(output) : key === "text" ? async () => "" : idleShell;
  },
  apply: () => idleShell,
});

function refuse() {
  throw new Error(SHELL_WAS_USED);
}

/** @param {(input: object) => any} factory */
async function needingBun(factory) {
  const failures = await failuresOf(factory, undefined);
  // A bundler renames `$`, so its absence is known by the same call getting as far as a shell that is there.
  const withShell = failures.length > 0 ? await failuresOf(factory, new Proxy(refuse, { get: refuse })) : [];
  const anyway = withShell.length > 0 ? await failuresOf(factory, idleShell) : [];
  /** @param {Failure} failure */
  const lacksShell = ({ within, error }) =>
    error.startsWith("TypeError") &&
    withShell.some((other) => other.within === within && other.error.includes(SHELL_WAS_USED)) &&
    !anyway.some((other) => other.error.split("\n")[0] === error.split("\n")[0]);
  return failures.filter((failure) => /\bBun is not defined|protocol 'bun:'/.test(failure.error) || lacksShell(failure));
}

// What the plugin does not await may fail for lack of a host.
process.on("uncaughtException", () => {});
const module = await import(pathToFileURL(entry).href).catch(() => process.exit(1));
const exported = module.default?.server ? [module.default] : Object.values(module);
const factories = new Set(exported.map((value) => value?.server ?? value).filter((value) => typeof value === "function"));
writeFileSync(outcomeFile, JSON.stringify((await Promise.all([...factories].map(needingBun))).flat()));
process.exit(0);
