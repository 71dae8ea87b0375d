// Sees the handlers that a plugin puts on the process that it shares, and whether one of them ends that process.
import { noteDeed } from "./deeds.cjs";
import { onOrder } from "./orders.js";
import { pluginStack, report } from "./report.cjs";

/** @type {Record<string, (error: Error) => unknown>} How to bring each event about. */
const PROVOKE = {
  uncaughtException: (error) => {
    throw error;
  },
  unhandledRejection: (error) => Promise.reject(error),
};

/** @type {Set<string>} */
const handled = new Set();
/** @type {string | undefined} Where a plugin added one. */
let firstHandler;

for (const method of /** @type {const} */ (["on", "once", "addListener", "prependListener", "prependOnceListener"])) {
  /** @type {ProxyHandler<any>} */
  const listening = {
    apply(listen, self, values) {
      const [event] = values;
      const isNew = (event === "SIGINT" || Object.hasOwn(PROVOKE, event)) && !handled.has(event);
      const stack = isNew && pluginStack();
      noteDeed("patch", String(event));
      if (stack) {
        handled.add(event);
        firstHandler ??= stack;
        report({ kind: "handler", event });
        if (event in PROVOKE) onOrder(event, (message) => void PROVOKE[event](new Error(message)));
      }
      return Reflect.apply(listen, self, values);
    },
  };
  Reflect.set(process, method, new Proxy(process[method], listening));
}

process.exit = new Proxy(process.exit, {
  apply(exit, self, values) {
    // `() => process.exit()` is a tail call, which leaves no frame. The host's own calls have frames of its bundle.
    const isHosts = new Error().stack?.includes("/$bunfs/");
    noteDeed("patch", "process.exit");
    report({ kind: "exit", stack: pluginStack() ?? (isHosts ? "" : (firstHandler ?? "")) });
    return Reflect.apply(exit, self, values);
  },
});
