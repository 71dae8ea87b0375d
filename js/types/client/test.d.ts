/**
 * Builds and packs the plugin, unless that has been done, and opens a new project with it in a sandboxed OpenCode.
 * @param {OpenOptions} [options]
 */
export function open({ plugin, sandbox, ...opening }?: OpenOptions): Promise<Host>;
export { Host };
export type Turn = import("./messages.js").Turn;
export type Step = import("./messages.js").ScenarioStep;
export type Source = {
    /**
     * A folder or a `.tgz`. Default: the current folder, with its manifest if it has one.
     */
    plugin?: string | undefined;
    /**
     * Default: as for `lab-ci run`.
     */
    sandbox?: "auto" | "docker" | "native" | undefined;
};
export type OpenOptions = Source & import("./messages.js").Opening;
import { Host } from "./host.js";
