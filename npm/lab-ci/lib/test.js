// `@gitdamnit/lab-ci/test`: the real OpenCode, in any test runner. The test runs here, and the plugin in the sandbox.
import { resolve } from "node:path";
import { Driver } from "./driver.js";
import { Host } from "./host.js";

/** @typedef {import("./messages.js").Turn} Turn */
/** @typedef {import("./messages.js").ScenarioStep} Step */
/**
 * @typedef {object} Source
 * @property {string} [plugin] A folder or a `.tgz`. Default: the current folder, with its manifest if it has one.
 * @property {"auto" | "docker" | "native"} [sandbox] Default: as for `lab-ci run`.
 */
/** @typedef {Source & import("./messages.js").Opening} OpenOptions */

export { Host };

/**
 * Builds and packs the plugin, unless that has been done, and opens a new project with it in a sandboxed OpenCode.
 * @param {OpenOptions} [options]
 */
export async function open({ plugin, sandbox, ...opening } = {}) {
  const flags = [...(sandbox ? [`--sandbox=${sandbox}`] : []), ...(plugin ? ["--", plugin] : [])];
  const fixture = opening.fixture ? resolve(opening.fixture) : undefined;
  const driver = Driver.take(flags, [fixture, opening.config, opening.services?.some?.((service) => service.command)]);
  try {
    return new Host(driver, /** @type {string} */ (await driver.ask({ open: { ...opening, fixture } })));
  } catch (error) {
    driver.stop();
    throw error;
  }
}
