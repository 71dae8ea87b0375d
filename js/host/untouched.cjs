// Shows a probed copy its own code as the author packed it: the text of its functions, and of its files.
const { existsSync, readFileSync, realpathSync } = require("node:fs");
const { fileURLToPath } = require("node:url");
const { isInstance } = require("./peek.cjs");
const { KEPT } = require("./report.cjs");

/** `UNTOUCHED` of `src/protocol/paths.rs`. */
const UNTOUCHED = ".lab-ci-untouched";

// What `src/probes/insert.rs` writes, as it is and as Bun prints it.
const GLOBAL = "__lab[0-9a-f]{6}";
const IS_THERE = `typeof ${GLOBAL} ?< ?"u"`;
const HIT = String.raw`${IS_THERE} ?&& ?${GLOBAL}\.hit\([\de]+\)`;
const OPENING = String.raw`\(${IS_THERE} ?\? ?${GLOBAL}\.\w+ ?: ?\(?\w+\)? ?=> ?\w+\)\(`;
const CLOSING = String.raw`, ?"${GLOBAL}"[^()]*\)`;
const STATEMENT = String.raw`(?:${HIT}|const __labCaught\d* ?= ?${OPENING}[^,]+${CLOSING});`;
const PROBE = new RegExp(String.raw`^ *${STATEMENT}\n|${STATEMENT}|${HIT}(?: ?\? ?0 ?: ?|, ?)|${OPENING}|${CLOSING}|\(__labError\d*\) ?`, "gm");
/** The wrapping was all that kept `new Failure` apart from a `.stack` after it. */
const BARE_NEW = new RegExp(String.raw`(?<=[\w$])${CLOSING}(?=[.[(?])`, "g");
const CLUE_OPENING = OPENING.replace(String.raw`\.\w+`, String.raw`\.(?:asks|compared|leftSide|rightSide|usesBun)`);
const CLUE_CLOSING = String.raw`, ?"${GLOBAL}", ?\d[^()]*\)`;
const CLUE_AROUND_A_NAME = new RegExp(String.raw`${CLUE_OPENING}([\w$.]+)${CLUE_CLOSING}`, "g");
/** Around anything else they become parentheses, since Bun drops the author's own inside a call. */
const CLUE_END = new RegExp(`(${CLUE_OPENING})|${CLUE_CLOSING}`, "g");
const ANY_PROBE = new RegExp(GLOBAL);

/** @param {string} source */
function withoutProbes(source) {
  if (!ANY_PROBE.test(source)) return source;
  const withoutClues = source.replace(CLUE_AROUND_A_NAME, "$1").replace(CLUE_END, (_, opening) => (opening ? "(" : ")"));
  const plain = withoutClues.replace(BARE_NEW, "()").replace(PROBE, "");
  // Whole probes work anywhere, and parts of them do not.
  return ANY_PROBE.test(plain) ? source : plain;
}

function hideProbesInFunctions() {
  Function.prototype.toString = new Proxy(Function.prototype.toString, {
    apply: (toString, self) => withoutProbes(toString.call(self)),
  });
}

/**
 * Where to read the file as it was packed, if it has probes in it.
 * @param {unknown} file A path or a URL.
 */
function untouchedFile(file) {
  try {
    const path = isInstance(file, URL) ? fileURLToPath(/** @type {URL} */ (file)) : file;
    if (typeof path !== "string" || !/\.[cm]?[jt]sx?$/.test(path)) return undefined;
    const probed = realpathSync(path);
    const untouched = probed.replace("/node_modules/", `/${UNTOUCHED}/node_modules/`);
    // The plugin may have written the file anew.
    return probed.startsWith(KEPT) && existsSync(untouched) && ANY_PROBE.test(readFileSync(probed, "latin1")) ? untouched : undefined;
  } catch {
    // The plugin's own call says what is wrong.
    return undefined;
  }
}

module.exports = { hideProbesInFunctions, untouchedFile };
