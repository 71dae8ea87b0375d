// Tells the agent of the timers that plugins set, so that it can wait for what they do later.
import { now, track } from "./advance.js";
import { noteDeed } from "./deeds.cjs";
import { onReset } from "./leftovers.cjs";
import { IS_STEADY, pluginStack, report } from "./report.cjs";
import { forgetTimer, steadyTimer } from "./steady.js";

/** The agent takes longer than this to see that a host is idle. The host sets many, and each would cost a stack. */
const SHORTEST_MS = 10;
/** A timer below this is only waited for. It is neither listed nor moved. */
const LONG_MS = 100;
const MOST_REPORTED = 5000;

/** @type {Map<object, number>} The long ones, with their ids. */
const ids = new Map();
/** @type {Set<any>} */
const short = new Set();
let count = 0;

/** @type {(repeats: boolean) => ProxyHandler<any>} */
const setting = (repeats) => ({
  apply(set, self, values) {
    const [callback, delayMs] = [values[0], Math.ceil(values[1])];
    const hasRoom = (delayMs < LONG_MS ? short.size : count) < MOST_REPORTED;
    const stack = delayMs >= SHORTEST_MS && delayMs < 2 ** 31 && hasRoom && pluginStack();
    /** @type {(callback: Function) => any} */
    const setWith = (callback) => Reflect.apply(set, self, [callback, ...values.slice(1)]);
    /** @type {{ timer: any, fire: () => void }} */
    const { timer, fire } =
      IS_STEADY && stack && delayMs >= LONG_MS && typeof callback === "function"
        ? steadyTimer(setWith, callback, { delayMs, repeats, values: values.slice(2) })
        : { timer: setWith(callback), fire: () => callback.apply(timer, values.slice(2)) };
    if (stack && delayMs < LONG_MS) {
      short.add(timer);
      report({ kind: "pause", endsAtMs: now() + delayMs });
    } else if (stack) {
      ids.set(Object(timer), ++count);
      report({ kind: "timer", id: count, delayMs, repeats, setAtMs: now() });
      noteDeed("wait", "");
      track({ timer, delayMs, repeats, fire }, stack);
    }
    return timer;
  },
});

// What a cleanup has left running would be the last program's code at work in the next.
onReset(() => {
  const timers = [...ids.keys(), ...short];
  ids.clear();
  short.clear();
  count = 0;
  for (const timer of timers) clearTimeout(timer);
});

/** @type {ProxyHandler<any>} */
const clearing = {
  apply(clear, self, values) {
    if (ids.has(values[0])) report({ kind: "cleared", id: ids.get(values[0]) });
    forgetTimer(values[0]);
    return Reflect.apply(clear, self, values);
  },
};

globalThis.setTimeout = new Proxy(setTimeout, setting(false));
globalThis.setInterval = new Proxy(setInterval, setting(true));
globalThis.clearTimeout = new Proxy(clearTimeout, clearing);
globalThis.clearInterval = new Proxy(clearInterval, clearing);
