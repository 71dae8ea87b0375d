// Readies a host whose projects are closed for another program, and reports whatever of the last one would remain.
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { forgetProgram, leftovers, noteBaseline } from "./leftovers.cjs";
import { onOrder } from "./orders.js";
import { KEPT, TRIAL, report } from "./report.cjs";

const require = createRequire(import.meta.url);
/** These hold nothing that a plugin wrote or can read, once the sessions are deleted. */
const BOOKKEEPING = ["event_sequence", "instruction_blob", "migration", "project", "project_directory", "worktree"];

/** Code that may still be at work after its cleanup, where the lab can neither see nor stop it. */
const UNFOLLOWED = /\bBun\.sleep\b|timers\/promises|\bwatch(File)?\s*\(|\bnew Worker\b/;

function pluginModules() {
  const isOfAPlugin = (/** @type {string} */ path) => path.startsWith(KEPT) || (path.startsWith("/lab/") && !path.startsWith(`${TRIAL}/js/`));
  return Object.keys(require.cache).filter(isOfAPlugin);
}

function unfollowedCode() {
  const files = pluginModules().map((path) => path.split("?")[0] ?? path);
  const uses = files.filter(existsSync).map((path) => (path.endsWith(".node") ? "a native addon" : UNFOLLOWED.exec(readFileSync(path, "utf8"))?.[0]));
  return [...new Set(uses)].filter(Boolean).map((use) => `code that uses ${use}`);
}

/** So that the host evaluates the plugins, their dependencies and the modules that load them anew. */
function forgetModules() {
  for (const path of pluginModules()) delete require.cache[path];
}

function filledTables() {
  const database = new (require("bun:sqlite").Database)(process.env.OPENCODE_DB, { readonly: true });
  try {
    /** @type {string[]} */
    const tables = database.query("select name from sqlite_master where type = 'table'").values().flat();
    /** @type {(table: string) => boolean} */
    const hasRows = (table) => database.query(`select 1 from "${table}" ${table === "kv" ? "where key like 'plugin:%'" : ""} limit 1`).get() !== null;
    return tables.filter((table) => !BOOKKEEPING.includes(table) && hasRows(table)).map((table) => `rows in the table ${table}`);
  } finally {
    database.close();
  }
}

noteBaseline();
onOrder("reset", () => {
  try {
    const unfollowed = unfollowedCode();
    forgetModules();
    forgetProgram();
    report({ kind: "reset", leftovers: [...unfollowed, ...leftovers(), ...filledTables()] });
  } catch (error) {
    report({ kind: "reset", leftovers: [`a state that could not be read: ${error}`] });
  }
});
