/** @typedef {{ prompt: { text: string }, system: { type: "text", text: string }[] }} SessionEvent */
/**
 * @typedef {object} Context
 * @property {{ hook(name: "prompt" | "context", callback: (event: SessionEvent) => Promise<void>): Promise<unknown> }} session
 */

/** @param {string} text */
const redact = (text) => text.replace(/\b(password|token)=\S+/g, "$1=[removed]");

/**
 * Memory is a convenience: when the service is down, the turn goes on without it.
 * @param {RequestInit} [request]
 * @returns {Promise<string[]>}
 */
async function memories(request) {
  try {
    const response = await fetch(`${process.env.MEMORY_URL}/memories`, { ...request, signal: AbortSignal.timeout(2000) });
    return /** @type {string[]} */ (await response.json());
  } catch {
    return [];
  }
}

export default {
  id: "lab.memory-client",
  /** @param {Context} context */
  async setup({ session }) {
    // Awaited, so that a prompt is stored before the host acts on it.
    await session.hook("prompt", async ({ prompt }) => void (await memories({ method: "POST", body: redact(prompt.text) })));
    await session.hook("context", async ({ system }) => {
      for (const memory of await memories()) system.push({ type: "text", text: `Recalled: ${memory}` });
    });
  },
};
