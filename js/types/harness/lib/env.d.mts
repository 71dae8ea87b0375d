export namespace LAB {
    export let root: string;
    export { scratch as work };
    export let reports: string;
    export let plugins: string;
    export let fixtures: string;
    export let opencodeVersion: string;
}
/** @type {Record<string, { name: string, plugins: string[] }>} */
export const CONFIGS: Record<string, {
    name: string;
    plugins: string[];
}>;
export const DEFAULT_CONFIG: string;
/** @type {Record<string, import("./context.mjs").Plugin>} */
export const PLUGINS: Record<string, import("./context.mjs").Plugin>;
export const ALL_PLUGIN_NAMES: string[];
declare const scratch: "/lab/work/extension";
export {};
