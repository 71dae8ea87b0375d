// Learns the shape of what a plugin reads: its options, a settings file, a program's output or a vendor's reply. Each key
// that it reads in vain is made up on the spot, and reported. No user could do that, so nothing that runs here counts;
// `src/programs/search/learnt.rs` makes real inputs of the reports.
const { existsSync, readFileSync } = require("node:fs");
const { asTheLabs } = require("./leftovers.cjs");
const { isObject } = require("./peek.cjs");
const { pluginStack, report } = require("./report.cjs");

/** @typedef {"options" | { file: string } | { program: string } | { reply: { method: string, url: string } }} Holder */

// `src/protocol/clue.rs` has these two.
const SAMPLES_FILE = "/lab/home/.lab-ci-samples.json";
const HOLDER_KEY = "lab-ci-holder";

const SAMPLE = "lab-sample";
const DEEPEST = 6;
const IS_LEARNING = existsSync(SAMPLES_FILE);
const OF_THE_RUNTIME = /^(then|toJSON|inspect|asymmetricMatch|length|nodeType)$|^[_$]/;
const OF_A_LIST = /^(map|flatMap|filter|find|forEach|some|every|reduce|slice|sort|0)$/;
/** In a reply these tell of a failure, or of more to fetch. */
const BETTER_ABSENT = /^(errors?|error_\w+|next\w*|has_?[mM]ore|cursor|pending)$/;
/** In settings, one that is made up would only switch things off. */
const NAMES_A_PLACE = /(path|dir|directory|file|root|url|uri|host|port|proxy|endpoint|model|command)s?$/i;
const NAMES_A_FLAG = /^(enable|show|allow|auto|use|include|notify)[A-Z_]|^(debug|verbose|notify)$|[eE]nabled$/;

/** @type {Record<string, unknown>} */
const samples = Object.assign(Object.create(null), IS_LEARNING ? JSON.parse(readFileSync(SAMPLES_FILE, "utf8")) : {});

/**
 * @param {string} key
 * @param {boolean} isOfTheUser
 */
function sampleFor(key, isOfTheUser) {
  const sample = samples[key] ?? (NAMES_A_FLAG.test(key) || /^(ok|success)$/.test(key) || undefined);
  if (isOfTheUser) return NAMES_A_PLACE.test(key) ? undefined : (sample ?? (/(key|token)$/i.test(key) ? SAMPLE : undefined));
  if (BETTER_ABSENT.test(key)) return undefined;
  if (sample !== undefined && sample !== SAMPLE) return sample;
  if (/(url|uri)$/i.test(key)) return `https://${SAMPLE}.example/`;
  return /(At|_at|[dD]ate|[tT]ime(stamp)?)$/.test(key) ? "2026-01-01T00:00:00.000Z" : SAMPLE;
}

/**
 * @template {object} T
 * @param {T} object Plain, and given a prototype that hears of each key that it lacks.
 * @param {Holder} holder
 * @param {string[]} keys
 * @returns {T}
 */
function learning(object, holder, keys = []) {
  const isOfTheUser = holder === "options" || "file" in holder;
  /** @type {(at: string[], sample: unknown) => any} */
  const give = (at, sample) => {
    const value = Array.isArray(sample) && isOfTheUser ? [SAMPLE] : sample;
    report({ kind: "learnt", holder, keys: at, value });
    if (!isObject(value)) return value;
    return Array.isArray(value) ? (isOfTheUser ? value : [give([...at, "0"], {})]) : learning({}, holder, at);
  };
  /** @type {unknown[] | undefined} What it stands for, once it has been read as a list. */
  let list;
  /** @type {(plain: object, key: string | symbol, self: object) => unknown} */
  const get = (plain, key, self) => {
    if (key in plain || keys.length >= DEEPEST || !pluginStack(4)) return Reflect.get(plain, key, self);
    if (keys.length === 0 && !isOfTheUser && (typeof key === "symbol" ? key === Symbol.iterator : OF_A_LIST.test(key))) {
      const member = Reflect.get((list ??= give([], [])), key);
      return typeof member === "function" ? member.bind(list) : member;
    }
    const sample = typeof key === "symbol" || OF_THE_RUNTIME.test(key) ? undefined : sampleFor(key, isOfTheUser);
    if (sample === undefined) return undefined;
    const value = give([...keys, String(key)], sample);
    Reflect.defineProperty(self, key, { value, enumerable: true, writable: true, configurable: true });
    return value;
  };
  return Object.setPrototypeOf(object, new Proxy({}, { get }));
}

/** @param {any} value Just parsed. */
function adopted(value) {
  if (!isObject(value) || !Object.hasOwn(value, HOLDER_KEY)) return value;
  const { [HOLDER_KEY]: holder, ...rest } = /** @type {Record<string, any>} */ (value);
  return learning(rest, holder);
}

/** @param {any} options */
const learntOptions = (options) => (IS_LEARNING ? learning({ ...options }, "options") : options);

function learn() {
  JSON.parse = new Proxy(JSON.parse, { apply: (parse, self, values) => adopted(Reflect.apply(parse, self, values)) });
  for (const { prototype } of [Response, Blob]) {
    const { json } = /** @type {Response} */ (prototype);
    Reflect.set(prototype, "json", new Proxy(json, { apply: (_, self) => json.call(self).then(adopted) }));
  }
  globalThis.fetch = new Proxy(fetch, {
    apply(ask, self, [resource, init]) {
      const answer = Reflect.apply(ask, self, [resource, init]);
      const reply = { method: init?.method ?? resource?.method ?? "GET", url: String(resource?.url ?? resource) };
      return pluginStack() ? answer.catch(() => (report({ kind: "learnt", holder: { reply }, keys: [], value: {} }), Response.json({ [HOLDER_KEY]: { reply } }))) : answer;
    },
  });
}

if (IS_LEARNING && Reflect.has(globalThis, "Bun")) asTheLabs(learn);

module.exports = { IS_LEARNING, learntOptions };
