// The lab loads one marker before the plugins under test and one after them. Between the two it sees what the
// plugins registered and which hook was entered but never left, without touching the plugins themselves.
import { createRequire } from "node:module";
import { advance, resumeClock } from "./advance.js";
import { ownTime } from "./clock.js";
import { note, noteOwnWords } from "./errors.cjs";
import { asTheLabs, onReset } from "./leftovers.cjs";
import { onOrder } from "./orders.js";
import { report } from "./report.cjs";
import { drawOnlyInScopes, nextMoment } from "./steady.js";
import { supplyToV1, supplyToV2, supplyVariables } from "./supplied.js";
import "./handlers.js";
import "./timers.js";
import "./workers.js";
// Last, so that what the others have wrapped is no leftover.
import "./reset.js";

/** @typedef {"first" | "last"} Position */
/**
 * @typedef {object} HostTool
 * @property {string} id
 * @property {string} name
 * @property {unknown} input
 * @property {unknown} execute
 * @property {{ namespace?: string, codemode?: boolean }} [options]
 */
/** @typedef {{ command?: string[] }} McpServer */
/** @typedef {{ hook(name: string, callback: (event: any) => unknown): unknown }} Hookable */
/**
 * @typedef {object} Context
 * @property {{ directory: string }} location
 * @property {Hookable & { transform(edit: (editor: { list(): HostTool[] }) => void): unknown, list(): unknown }} tool
 * @property {{ transform(edit: (editor: { list(): [string, McpServer][] }) => void): unknown }} mcp
 * @property {{ transform(edit: typeof supplyToV2): unknown }} provider
 * @property {{ list(): any }} command
 * @property {Hookable} session
 * @property {Hookable} permission
 * @property {Hookable} shell
 */

/** @type {["tool" | "session" | "permission" | "shell", string][]} */
const V2_HOOKS = [
  ["tool", "execute.before"],
  ["tool", "execute.after"],
  ["permission", "evaluate"],
  ["shell", "create.before"],
  ["session", "prompt"],
  ["session", "title"],
  ["session", "context"],
  ["session", "compaction"],
  ["session", "model.request"],
  ["session", "retry"],
];
const V1_HOOKS = [
  "tool.execute.before",
  "tool.execute.after",
  "shell.env",
  "command.execute.before",
  "chat.message",
  "chat.params",
  "chat.headers",
  "experimental.chat.messages.transform",
  "experimental.chat.system.transform",
  "experimental.session.compacting",
];

// V2 supplies `effect`. Only a plugin in that form sees each tool's own function, and so a replacement.
const effectName = "effect";
/** @type {any} */
const effect = await import(effectName).catch(() => undefined);

/** @type {Map<string, Map<string, HostTool & { signature: unknown }>>} By project: the tools before any plugin. */
const toolsBefore = new Map();
/** @type {Map<string, HostTool>} */
const toolsAfter = new Map();
/** @type {WeakMap<object, Record<string, string>>} */
const variablesBefore = new WeakMap();
let watchingErrors = false;
/** @type {number | undefined} When the plugins of the project that is opening began to load. */
let loadingSince = ownTime();

resumeClock();
// Here, and not beside the timers, because a terminal interface has those too and must not take the server's order.
onOrder("advance", (text) => void advance(JSON.parse(text)));
onOrder("next-moment", () => void nextMoment());
onReset(() => {
  toolsBefore.clear();
  toolsAfter.clear();
});

/**
 * @param {Position} position
 * @param {string} project
 * @param {{ modules: string[], manyPlugins: string[] }} evaluated
 */
function noteLoaded(position, project, evaluated = { modules: [], manyPlugins: [] }) {
  loadingSince ??= ownTime();
  if (position === "first") supplyVariables();
  report({ kind: "loaded", project, ...evaluated, setupMs: Math.max(0, Math.round(ownTime() - loadingSince)) });
  if (position === "last") loadingSince = undefined;
}

/**
 * Says whose a request is, so that the lab's model need not guess.
 * @param {Record<string, string>} headers
 * @param {string} session
 * @param {string} agent
 * @param {string} purpose
 */
function label(headers, session, agent, purpose) {
  headers["x-lab-request"] = Buffer.from(JSON.stringify({ session, agent, purpose })).toString("base64");
}

/**
 * A refusal by the schema's own library is a rule of the plugin's, which JSON Schema may be unable to state.
 * @param {{ tool: string, input: unknown, error: { message: string } }} call
 */
function noteOwnRule({ tool, input, error }) {
  /** @type {any} */
  const schema = toolsAfter.get(tool)?.input;
  const isHostsEffect = effect && schema?.ast?.constructor === effect.Schema.Struct({}).ast.constructor;
  const verdict = schema?.ast ? undefined : schema?.["~standard"]?.validate(input);
  if (isHostsEffect || verdict?.issues || verdict instanceof Promise) noteOwnWords(error.message);
}

/** @param {HostTool} tool */
const signature = (tool) => (effect ? tool.execute : JSON.stringify({ ...tool, input: undefined, output: undefined }));

/** @param {any} input A JSON Schema, a Standard Schema or an Effect schema. */
function jsonSchema(input) {
  try {
    const standard = input?.["~standard"]?.jsonSchema;
    if (standard) return standard.input({ target: "draft-2020-12" });
    if (effect?.Schema.isSchema(input)) {
      const { schema, definitions } = effect.Schema.toJsonSchemaDocument(input);
      return { ...schema, $defs: definitions };
    }
    return input?.["~standard"] ? undefined : JSON.parse(JSON.stringify(input));
  } catch {
    return undefined;
  }
}

/** @param {HostTool} tool */
function describe({ id, name, options }) {
  const path = [...(options?.namespace?.split(".") ?? []), name];
  return { id, codePath: options?.codemode === false ? [] : path.map((part) => part.replace(/[^\w-]/g, "_")) };
}

/**
 * @param {Position} position
 * @param {string} project
 * @param {HostTool[]} tools
 */
function noteTools(position, project, tools) {
  if (position === "first") {
    toolsBefore.set(project, new Map(tools.map((tool) => [tool.id, { ...tool, signature: signature(tool) }])));
    return;
  }
  const before = toolsBefore.get(project) ?? new Map();
  for (const tool of tools) toolsAfter.set(tool.id, tool);
  const own = tools.filter((tool) => before.get(tool.id)?.signature !== signature(tool));
  report({
    kind: "tools",
    project,
    own: own.map((tool) => ({ ...describe(tool), schema: jsonSchema(tool.input) })),
    builtin: [...before.values()].map(describe),
    removed: [...before.keys()].filter((id) => !tools.some((tool) => tool.id === id)),
  });
}

/**
 * @param {Position} position
 * @param {{ env: Record<string, string> }} command What the hooks of a shell command change.
 */
function noteShellVariables(position, command) {
  const before = variablesBefore.get(command) ?? command.env;
  const names = Object.keys({ ...before, ...command.env }).filter((name) => before[name] !== command.env?.[name]);
  if (position === "first") variablesBefore.set(command, { ...command.env });
  else if (names.length > 0) report({ kind: "variables", names });
}

/**
 * @param {Position} position
 * @param {string} hook
 * @param {any} [event] On V1, the hook's output.
 */
function noteHook(position, hook, event) {
  report({ kind: position === "first" ? "enter" : "leave", hook });
  if (hook === "shell.env" || hook === "create.before") noteShellVariables(position, event);
  if (position === "last" && hook === "model.request") label(event.headers, event.sessionID, event.agent, event.kind);
  // The host would wait two seconds and more.
  if (position === "last" && hook === "retry" && event.decision.retry) event.decision.delay = 0;
  if (position === "last" || hook !== "execute.after" || !event.error) return;
  if (event.error.error) note("raised", event.error.error);
  else if (event.error.message?.startsWith("Invalid arguments")) noteOwnRule(event);
}

/** @param {any} listing A promise or an effect. */
function noteCommands(listing) {
  /** @param {{ data: object[] }} commands */
  const note = ({ data }) => report({ kind: "commands", commands: data });
  return effect ? effect.Effect.map(listing, note) : listing.then(note);
}

/** @param {[string, McpServer][]} servers */
function noteServers(servers) {
  report({ kind: "mcp", commands: servers.flatMap(([, server]) => server.command?.slice(-1) ?? []) });
}

/**
 * Each step gives a promise or an effect, as the context does.
 * @param {Position} position
 * @param {Context} context
 * @param {(callback: (event: any) => void) => (event: any) => unknown} lift
 */
function setupSteps(position, context, lift) {
  const project = context.location.directory;
  noteLoaded(position, project);
  return [
    ...V2_HOOKS.map(([domain, name]) => () => context[domain].hook(name, lift((event) => noteHook(position, name, event)))),
    () => context.tool.transform((editor) => noteTools(position, project, editor.list())),
    () => context.mcp.transform((editor) => noteServers(editor.list())),
    ...(position === "last" ? [() => context.provider.transform(supplyToV2)] : []),
    // Transforms run only when something asks for their result.
    () => (position === "last" ? context.tool.list() : noteCommands(context.command.list())),
  ];
}

/** @param {Position} position */
export function v2(position) {
  const id = `lab-ci.${position}`;
  if (!effect) {
    return {
      id,
      /** @param {Context} context */
      async setup(context) {
        for (const step of setupSteps(position, context, (callback) => callback)) await step();
      },
    };
  }
  /** @param {(event: any) => void} callback */
  const lift = (callback) => (/** @type {unknown} */ event) => effect.Effect.sync(() => callback(event));
  /** @param {Context} context */
  const run = (context) => effect.Effect.forEach(setupSteps(position, context, lift), (/** @type {() => unknown} */ step) => step(), { discard: true });
  return { id, effect: run };
}

/**
 * Whether V1 calls several functions of this module as plugins, so that one can fail and leave the earlier ones running.
 * @param {Record<string, any>} [exports]
 */
function hasManyPlugins(exports = {}) {
  const all = new Set(Object.values(exports));
  const isDefinition = typeof exports.default === "object" && (exports.default?.id || exports.default?.server);
  return !isDefinition && all.size > 1 && [...all].every((value) => typeof (value?.server ?? value) === "function");
}

/**
 * V1 logs no success, so an evaluated module that exports something is the evidence that it found a plugin.
 * @param {string[]} entries The files that it takes from the plugins under test.
 */
function evaluatedModules(entries) {
  const { cache } = createRequire(import.meta.url);
  /** @param {string} path */
  const hasExports = (path) => typeof cache[path]?.exports === "function" || Object.keys(cache[path]?.exports ?? {}).length > 0;
  const files = Object.keys(cache).filter((path) => path.startsWith("/lab/") && hasExports(path));
  const modules = [...new Set(files.map((path) => path.match(/^.*?\/node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? path))];
  return { modules, manyPlugins: entries.filter((path) => hasManyPlugins(cache[path]?.exports)) };
}

// V1 prints these as it prints `console.error(error)`, so its output cannot tell the two apart.
function watchErrors() {
  watchingErrors = true;
  for (const [event, message] of [["unhandledRejection", "unhandled rejection"], ["uncaughtException", "uncaught exception"]]) {
    process.on(event, (error) => {
      note("raised", error);
      report({ kind: "uncaught", message, cause: String(error?.stack ?? error) });
    });
  }
}

/**
 * @param {Position} position
 * @param {string[]} entries
 */
export function v1(position, entries) {
  drawOnlyInScopes();
  /** @param {{ directory: string }} input */
  async function server({ directory }) {
    if (!watchingErrors) asTheLabs(watchErrors);
    noteLoaded(position, directory, evaluatedModules(entries));
    /** @type {(name: string) => (input: unknown, output: unknown) => Promise<void>} */
    const noting = (name) => async (_, output) => noteHook(position, name, output);
    const hooks = Object.fromEntries(V1_HOOKS.map((name) => [name, noting(name)]));
    /** @param {{ mcp?: Record<string, McpServer>, command?: object, provider?: {} }} settings */
    async function config(settings) {
      supplyToV1(settings);
      noteServers(Object.entries(settings.mcp ?? {}));
      report({ kind: "commands", commands: Object.keys(settings.command ?? {}).map((name) => ({ name })) });
    }
    /** @type {(request: { sessionID: string, agent: string }, output: { headers: Record<string, string> }) => Promise<void>} */
    const labelRequest = async ({ sessionID, agent }, { headers }) => {
      noteHook(position, "chat.headers");
      label(headers, sessionID, agent, agent === "title" || agent === "compaction" ? agent : "primary");
    };
    // Denied in the configuration. Its place in the list of ids is where the plugins' tools begin.
    const boundary = { description: "", args: {}, execute: async () => "" };
    return position === "first" ? { ...hooks, tool: { lab_boundary: boundary } } : { ...hooks, config, "chat.headers": labelRequest };
  }
  return { id: `lab-ci.${position}`, server };
}
