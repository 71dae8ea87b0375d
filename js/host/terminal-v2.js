// V2's terminal interface: what a plugin registers there, and how the lab drives it.
import { noteFunction } from "./deeds.cjs";
import { overlay } from "./terminal-watch.js";

/** @typedef {import("./terminal-watch.js").Watcher} Watcher */
/** @typedef {import("./terminal-marker.js").Controls} Controls */
/** @typedef {{ id?: string, bind?: string | false, enabled?: unknown, run: Function }} Command */
/** @typedef {{ mode?: string, enabled?: unknown, target?: unknown, commands?: Command[] }} Layer */

const PLACEMENTS = ["prepend", "append", "before", "after", "replace"];

export const entry = "setup";

/**
 * @param {Watcher} watcher
 * @param {Layer} layer
 */
function watchedLayer(watcher, layer) {
  const isAlwaysOn = ["global", "base", undefined].includes(layer.mode) && !layer.target && (layer.enabled ?? true) === true;
  /** @param {Command} command */
  const watched = (command) => {
    const name = command.id ?? String(command.bind);
    if (command.bind) {
      const isConditional = !isAlwaysOn || (command.enabled ?? true) !== true;
      watcher.tellOnce({ type: "bound", command: name, key: command.bind, isConditional });
    }
    return { ...command, run: watcher.watched({ kind: "command", name }, command.run?.bind(command)) };
  };
  return { ...layer, commands: layer.commands?.map(watched) };
}

/**
 * @param {Watcher} watcher
 * @param {(context: object) => unknown} setup
 * @param {any} context
 */
export async function start(watcher, setup, context) {
  const { ui, keymap } = context;
  /** @param {Record<string, any>} claim */
  const slot = (claim) => {
    const name = String(PLACEMENTS.map((placement) => claim[placement]).find(Boolean));
    return ui.slot({ ...claim, render: watcher.drawn({ kind: "slot", name }, claim.render?.bind(claim), true) });
  };
  /** @param {{ name: string, render?: Function }} page */
  const register = (page) =>
    ui.router.register({ ...page, render: watcher.drawn({ kind: "route", name: String(page.name) }, page.render?.bind(page), true) });
  /** @param {() => Layer} make */
  const layer = (make) => keymap.layer(() => watchedLayer(watcher, make()));
  const watched = overlay(context, {
    ui: overlay(ui, { slot, router: overlay(ui.router, { register }) }),
    keymap: overlay(keymap, { layer }),
  });
  const cleanup = await watcher.call({ kind: "setup" }, () => setup(watched));
  // The host calls whatever is returned, function or not.
  noteFunction("cleanup", cleanup);
  return cleanup && watcher.watched({ kind: "cleanup" }, () => /** @type {Function} */ (cleanup)());
}

/**
 * @param {any} context
 * @returns {Controls}
 */
export function controls({ ui, keymap, renderer }) {
  return {
    renderer,
    closeDialogs() {
      ui.dialog.clear();
    },
    showHome: () => ui.router.navigate({ type: "home" }),
    showSession: (sessionID) => ui.router.navigate({ type: "session", sessionID }),
    showRoute: (id, name) => ui.router.navigate({ type: "plugin", id, name }),
    run: (command) => keymap.dispatch(command),
    commands: () => keymap.commands().flatMap((/** @type {Command} */ { id }) => id ?? []),
    keysOf: (command) => keymap.shortcuts(command),
  };
}
