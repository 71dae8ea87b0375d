// Tells the agent of the timers that plugins set, so that it can wait for what they do later.
import { track } from "./advance.js";
import { noteDeed } from "./deeds.cjs";
import { pluginStack, report } from "./report.cjs";

/** A trial outlasts a shorter one anyway, and the host sets many, for each of which a stack would be taken. */
const SHORTEST_MS = 100;
const MOST_REPORTED = 5000;

/** @type {WeakMap<object, number>} */
const ids = new WeakMap();
let count = 0;

/** @type {(repeats: boolean) => ProxyHandler<any>} */
const setting = (repeats) => ({
  apply(set, self, values) {
    /** @type {any} */
    const timer = Reflect.apply(set, self, values);
    const delayMs = Math.ceil(values[1]);
    const stack = delayMs >= SHORTEST_MS && delayMs < 2 ** 31 && count < MOST_REPORTED && pluginStack();
    if (stack) {
      ids.set(Object(timer), ++count);
      report({ kind: "timer", id: count, delayMs, repeats, setAtMs: Date.now() });
      noteDeed("wait", "");
      track({ timer, delayMs, repeats, fire: () => values[0].apply(timer, values.slice(2)) }, stack);
    }
    return timer;
  },
});

/** @type {ProxyHandler<any>} */
const clearing = {
  apply(clear, self, values) {
    if (ids.has(values[0])) report({ kind: "cleared", id: ids.get(values[0]) });
    return Reflect.apply(clear, self, values);
  },
};

globalThis.setTimeout = new Proxy(setTimeout, setting(false));
globalThis.setInterval = new Proxy(setInterval, setting(true));
globalThis.clearTimeout = new Proxy(clearTimeout, clearing);
globalThis.clearInterval = new Proxy(clearInterval, clearing);
