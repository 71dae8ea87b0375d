import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { context } from "./context.mjs";

const scratch = "/lab/work/extension";

/** Folders inside the sandbox. What is written to them ends with the trial. */
export const LAB = {
  root: process.cwd(),
  work: scratch,
  reports: `${scratch}/reports`,
  /** Holds each plugin's package under the plugin's name. */
  plugins: `${scratch}/plugins`,
  fixtures: `${process.cwd()}/fixtures`,
  opencodeVersion: context.hostVersion,
};

/** @type {Record<string, { name: string, plugins: string[] }>} */
export const CONFIGS = Object.fromEntries(Object.entries(context.configs).map(([name, { plugins }]) => [name, { name, plugins }]));
export const DEFAULT_CONFIG = context.defaultConfig;

/** @type {Record<string, import("./context.mjs").Plugin>} */
export const PLUGINS = Object.fromEntries(
  context.plugins.map(({ entry: { name, package: packageName, version, options }, ...declared }) => [
    name,
    { name, package: packageName, version, options, ...declared },
  ]),
);
export const ALL_PLUGIN_NAMES = Object.keys(PLUGINS);

for (const folder of [LAB.reports, LAB.plugins]) mkdirSync(folder, { recursive: true });
for (const { name, packageDir } of Object.values(PLUGINS)) {
  if (!existsSync(`${LAB.plugins}/${name}`)) symlinkSync(packageDir, `${LAB.plugins}/${name}`);
}
