import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { askAgent } from "./agent.mjs";
import { context } from "./context.mjs";
import { LAB } from "./env.mjs";

const STOP_DEADLINE_MS = 12_000;
const XDG_FOLDERS = { XDG_CONFIG_HOME: "config", XDG_DATA_HOME: "data", XDG_STATE_HOME: "state", XDG_CACHE_HOME: "cache" };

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
export function generateConfig(configName) {
  if (!context.configs[configName]) throw new Error(`the manifest has no configuration ${configName}`);
  const config = JSON.parse(readFileSync(`${context.configs[configName].project}/opencode.json`, "utf8"));
  const key = context.isV1 ? "plugin" : "plugins";
  config[key] = config[key].slice(1, -1);
  delete config.model;
  return { configName, config };
}

export const renderConfig = generateConfig;

/**
 * Copies the home that the agent laid out, whose cache makes the plugins load by name.
 * @param {{ home: string, xdg: string }} dirs
 */
function freshHome(dirs) {
  /** @type {Record<string, string>} */
  const environment = { ...context.hostEnv, HOME: dirs.home, OPENCODE_DB: `${dirs.xdg}/data/opencode/opencode.db` };
  cpSync(`${context.hostEnv.HOME}/.gitconfig`, `${dirs.home}/.gitconfig`);
  for (const [variable, folder] of Object.entries(XDG_FOLDERS)) {
    environment[variable] = `${dirs.xdg}/${folder}`;
    mkdirSync(context.hostEnv[variable], { recursive: true });
    cpSync(context.hostEnv[variable], environment[variable], { recursive: true, verbatimSymlinks: true });
  }
  return environment;
}

/** @type {(key: string, value: unknown) => unknown} V2 skips a folder that has only a `main`, so a plugin's becomes its name. */
const folderToName = (_, value) => (typeof value === "string" && Object.hasOwn(context.specs, value) ? context.specs[value] : value);

/**
 * Starts OpenCode in a fresh home and project, and returns once its plugins have loaded.
 * @param {string} configName A configuration of the manifest; any label when `config` is given.
 * @param {ServerOptions} [options]
 */
export async function startServer(configName, { config, env, port = 0, readyTimeoutMs = 60_000 } = {}) {
  const root = mkdtempSync(`${LAB.work}/${configName.replace(/\W/g, "-")}-`);
  const dirs = { home: `${root}/home`, xdg: `${root}/xdg`, project: `${root}/project` };
  const environment = { ...freshHome(dirs), ...env };
  mkdirSync(dirs.project);
  writeFileSync(`${dirs.project}/AGENTS.md`, "# A project for one test\n");
  writeFileSync(`${dirs.project}/opencode.json`, JSON.stringify(config ?? generateConfig(configName).config, folderToName));

  const args = ["serve", "--hostname", "127.0.0.1", "--port", String(port), "--print-logs"];
  const child = spawn("opencode", args, { cwd: dirs.project, env: environment, stdio: ["ignore", "pipe", "pipe"] });
  const exited = once(child, "exit");
  let log = "";
  /** @type {Promise<string>} */
  const listening = new Promise((resolve) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text) => {
        log += text;
        const url = /server listening on (http:\S+)\s/.exec(log)?.[1];
        if (url) resolve(url);
      });
    }
  });
  const password = environment.OPENCODE_SERVER_PASSWORD;
  const deadline = setTimeout(() => child.kill("SIGKILL"), readyTimeoutMs);
  const opened = listening.then((url) => askAgent({ do: "openProject", url, password, project: dirs.project, deadlineMs: readyTimeoutMs }));
  const isReady = await Promise.race([opened.then(() => true), exited.then(() => false)]).catch(() => false);
  clearTimeout(deadline);
  if (!isReady) {
    child.kill("SIGKILL");
    throw new Error(`OpenCode was not ready within ${readyTimeoutMs} ms:\n${log.slice(-1000)}`);
  }
  const baseUrl = await listening;

  /**
   * @param {string} method
   * @param {string} path
   * @param {unknown} [body]
   * @returns {Promise<{ status: number, ok: boolean, json: any, text: string }>}
   */
  async function api(method, path, body) {
    const headers = {
      authorization: `Basic ${btoa(`opencode:${password}`)}`,
      "content-type": "application/json",
      "x-opencode-directory": dirs.project,
    };
    const response = await fetch(new URL(path, baseUrl), { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    const isJson = text && response.headers.get("content-type")?.includes("json");
    return { status: response.status, ok: response.ok, json: isJson ? JSON.parse(text) : null, text };
  }

  async function stop() {
    const deadline = setTimeout(() => child.kill("SIGKILL"), STOP_DEADLINE_MS);
    child.kill("SIGTERM");
    const [code, signal] = await exited;
    clearTimeout(deadline);
    return { code, signal };
  }

  return { api, stop, dirs, configName, baseUrl, port: Number(new URL(baseUrl).port), env: environment, proc: child, readLog: () => log };
}
