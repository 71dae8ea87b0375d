import { context } from "./context.mjs";

/**
 * Has the lab's own driver or model do something. `src/agent/extension/helpers.rs` lists what.
 * @param {{ do: string } & Record<string, unknown>} order
 * @returns {Promise<unknown>}
 */
export async function askAgent(order) {
  const response = await fetch(context.agentUrl, { method: "POST", body: JSON.stringify(order) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
