/**
 * @typedef {object} Context
 * @property {{ hook(name: "prompt", callback: () => Promise<void>): Promise<unknown> }} session
 * @property {{ set(key: string, value: unknown): Promise<void> }} storage
 */

export default {
  id: "lab.example-two",
  /** @param {Context} context */
  async setup(context) {
    await context.session.hook("prompt", () => context.storage.set("lastPromptAt", Date.now()));
  },
};
