import { readFileSync } from "node:fs";

/**
 * @typedef {object} Plugin
 * @property {string} name
 * @property {string | null} id
 * @property {string} package
 * @property {string} version
 * @property {string} packageDir Where the packed package is installed.
 * @property {Record<string, unknown>} options
 * @property {Record<string, boolean>} capabilities
 * @property {string[]} tools The manifest's `expectTools`.
 * @property {string[]} expectedWrites
 */
/** @typedef {Pick<Plugin, "name" | "package" | "version" | "options">} Entry */
/**
 * @typedef {object} Context
 * @property {string} module
 * @property {string} tier
 * @property {string | null} plugin
 * @property {string} name
 * @property {string} hostVersion
 * @property {boolean} isV1
 * @property {string} agentUrl
 * @property {Record<string, string>} hostEnv
 * @property {string} defaultConfig
 * @property {Record<string, { plugins: string[], project: string }>} configs
 * @property {(Omit<Plugin, keyof Entry> & { entry: Entry })[]} plugins
 * @property {Record<string, string>} specs By installed folder: how the host's configuration names that plugin.
 */

/** @type {Context} What the agent wrote for this trial. */
export const context = JSON.parse(readFileSync(new URL("../context.json", import.meta.url), "utf8"));
