import { appendFileSync } from "node:fs";

/**
 * Tells the agent of something seen inside the host.
 * @param {{ kind: string } & Record<string, unknown>} event
 */
export function report(event) {
  try {
    appendFileSync(new URL("../probe.jsonl", import.meta.url), `${JSON.stringify(event)}\n`);
  } catch {
    // A plugin has filled the disk. That must not surface as an error of the lab's plugins.
  }
}
