/**
 * @typedef {object} ServerOptions
 * @property {Record<string, unknown>} [config] A whole `opencode.json`, in place of the named configuration's.
 * @property {Record<string, string>} [env]
 * @property {number} [port]
 * @property {number} [readyTimeoutMs]
 */
/**
 * The `opencode.json` of one of the manifest's configurations, without the lab's own plugins and model.
 * @param {string} configName
 * @returns {{ configName: string, config: Record<string, any> }}
 */
export function generateConfig(configName: string): {
    configName: string;
    config: Record<string, any>;
};
/**
 * Starts OpenCode in a fresh home and project, and returns once its plugins have loaded.
 * @param {string} configName A configuration of the manifest; any label when `config` is given.
 * @param {ServerOptions} [options]
 */
export function startServer(configName: string, { config, env, port, readyTimeoutMs }?: ServerOptions): Promise<{
    api: (method: string, path: string, body?: unknown) => Promise<{
        status: number;
        ok: boolean;
        json: any;
        text: string;
    }>;
    stop: () => Promise<{
        code: any;
        signal: any;
    }>;
    dirs: {
        home: string;
        xdg: string;
        project: string;
    };
    configName: string;
    baseUrl: string;
    port: number;
    env: {
        [x: string]: string;
    };
    proc: import("child_process").ChildProcessByStdio<null, import("stream").Readable, import("stream").Readable>;
    readLog: () => string;
}>;
/**
 * @typedef {object} ServerOptions
 * @property {Record<string, unknown>} [config] A whole `opencode.json`, in place of the named configuration's.
 * @property {Record<string, string>} [env]
 * @property {number} [port]
 * @property {number} [readyTimeoutMs]
 */
/**
 * The `opencode.json` of one of the manifest's configurations, without the lab's own plugins and model.
 * @param {string} configName
 * @returns {{ configName: string, config: Record<string, any> }}
 */
export function renderConfig(configName: string): {
    configName: string;
    config: Record<string, any>;
};
export type ServerOptions = {
    /**
     * A whole `opencode.json`, in place of the named configuration's.
     */
    config?: Record<string, unknown> | undefined;
    env?: Record<string, string> | undefined;
    port?: number | undefined;
    readyTimeoutMs?: number | undefined;
};
