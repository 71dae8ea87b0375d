/**
 * Has the lab's own driver or model do something. `src/agent/extension/helpers.rs` lists what.
 * @param {{ do: string } & Record<string, unknown>} order
 * @returns {Promise<unknown>}
 */
export function askAgent(order: {
    do: string;
} & Record<string, unknown>): Promise<unknown>;
