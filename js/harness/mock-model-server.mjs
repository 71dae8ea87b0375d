import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { askAgent } from "./lib/agent.mjs";
import { LAB } from "./lib/env.mjs";

/**
 * An OpenAI-compatible endpoint that answers every chat request with `OK`.
 * @param {{ port?: number, capturePath?: string }} [options] `capturePath` gets a JSON line for each request.
 */
export async function startMockModelServer({ port = 0, capturePath } = {}) {
  // The module may empty its own file, so the requests are counted in another.
  const counted = `${mkdtempSync(`${LAB.work}/model-`)}/requests.jsonl`;
  const captures = capturePath ? [counted, resolve(capturePath)] : [counted];
  for (const file of captures) writeFileSync(file, "");
  const listening = Number(await askAgent({ do: "startModel", port, captures }));
  /** @type {Promise<unknown> | undefined} */
  let closing;
  return {
    port: listening,
    capturePath,
    get requestCount() {
      return readFileSync(counted, "utf8").split("\n").length - 1;
    },
    async close() {
      await (closing ??= askAgent({ do: "stopModel", port: listening }));
    },
  };
}
