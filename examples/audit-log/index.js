import { appendFileSync, mkdirSync } from "node:fs";

/** @typedef {{ tool: string, status: "completed" | "error", error?: { message: string } }} Call */
/**
 * @typedef {object} Context
 * @property {{ directory: string }} location
 * @property {{ hook(name: "execute.after", callback: (call: Call) => void): Promise<unknown> }} tool
 */

export default {
  id: "lab.audit-log",
  /** @param {Context} context */
  async setup({ location, tool }) {
    const folder = `${location.directory}/.audit`;
    await tool.hook("execute.after", (call) => {
      const entry = { at: new Date().toISOString(), tool: call.tool, ok: call.status === "completed", error: call.error?.message };
      mkdirSync(folder, { recursive: true });
      appendFileSync(`${folder}/tools.jsonl`, `${JSON.stringify(entry)}\n`, { mode: 0o600 });
    });
  },
};
