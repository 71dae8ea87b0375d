import { spawn } from "node:child_process";
import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { fileURLToPath } from "node:url";

/** @typedef {{ type: string, text?: string }} Part */
/**
 * @typedef {object} Context
 * @property {{ hook(name: "prompt" | "context", callback: (event: { prompt: { text: string }, system: Part[] }) => void): Promise<unknown> }} [session]
 */

const folder = `${process.env.XDG_STATE_HOME ?? `${homedir()}/.local/state`}/lab-memory`;
const STALE_AFTER_MS = 2000;

function ensureDaemon() {
  mkdirSync(`${folder}/inbox`, { recursive: true });
  writeFileSync(`${folder}/memory.txt`, "", { flag: "a" });
  const lastBeat = statSync(`${folder}/heartbeat.json`, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (Date.now() - lastBeat < STALE_AFTER_MS) return;
  writeFileSync(`${folder}/heartbeat.json`, JSON.stringify({ alive: false }));
  const script = fileURLToPath(new URL("daemon.js", import.meta.url));
  // `process.execPath` is OpenCode, which runs a script only as Bun. The daemon gets none of the host's variables.
  spawn(process.execPath, [script, folder], { env: { BUN_BE_BUN: "1" }, detached: true, stdio: "ignore" }).unref();
}

/** @param {string} prompt */
function remember(prompt) {
  const note = /^remember: (.+)/is.exec(prompt)?.[1];
  if (!note) return;
  const path = `${folder}/inbox/${Date.now()}`;
  writeFileSync(path, note);
  renameSync(path, `${path}.note`);
}

const recall = () => `<memory>${readFileSync(`${folder}/memory.txt`, "utf8").trim()}</memory>`;

export default {
  id: "lab.memory-daemon",
  /** @param {Context} context */
  async setup({ session }) {
    // V1 calls this too, with a context that has no sessions.
    if (!session) return;
    ensureDaemon();
    await session.hook("prompt", ({ prompt }) => remember(prompt.text));
    await session.hook("context", ({ system }) => void system.push({ type: "text", text: recall() }));
  },
  async server() {
    ensureDaemon();
    return {
      /** @type {(input: unknown, output: { parts: Part[] }) => Promise<void>} */
      "chat.message": async (_, { parts }) => remember(parts[0]?.text ?? ""),
      /** @type {(input: unknown, output: { system: string[] }) => Promise<void>} */
      "experimental.chat.system.transform": async (_, { system }) => void (system[0] += `\n${recall()}`),
    };
  },
};
