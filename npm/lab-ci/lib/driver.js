// One `lab-ci drive`, which serves one test at a time and keeps its build and its OpenCode for the next.
import { spawn } from "node:child_process";
import { findBinary } from "./binary.js";

/** @import { Answer, Request, Sight } from "./messages.js" */

const MOST_IDLE = 2;
const MOST_STDERR = 4000;

/** @type {Driver[]} The latest last. */
const idle = [];

export class Driver {
  #key;
  #child;
  /** @type {((answer: Answer) => void)[]} The lab answers in the order in which it is asked. */
  #waiting = [];
  #stderr = "";
  /** @type {string | undefined} */
  #ending;

  /**
   * An idle one that was started in the same way, or else a new one.
   * @param {string[]} flags
   * @param {unknown} staged What else it reads from the disk only once.
   */
  static take(flags, staged) {
    const key = JSON.stringify([process.cwd(), flags, staged]);
    const index = idle.findIndex((driver) => driver.#key === key && driver.#ending === undefined);
    return index < 0 ? new Driver(flags, key) : idle.splice(index, 1)[0];
  }

  /**
   * @param {string[]} flags
   * @param {string} key
   */
  constructor(flags, key) {
    this.#key = key;
    // In a group of its own it outlives a runner that is killed, sees its input end, and tidies up.
    this.#child = spawn(findBinary(), ["drive", ...flags], { detached: true, stdio: "pipe" });
    // Not with `node:readline`, which also ends a line at U+2028.
    let unfinished = "";
    this.#child.stdout.setEncoding("utf8").on("data", (text) => {
      const lines = `${unfinished}${text}`.split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines) this.#hear(JSON.parse(line));
    });
    this.#child.stderr.on("data", (text) => (this.#stderr = `${this.#stderr}${text}`.slice(-MOST_STDERR)));
    this.#child.stdin.on("error", () => {});
    this.#child.on("error", (error) => this.#end(error.message));
    this.#child.on("close", () => this.#end(this.#stderr));
  }

  /**
   * @param {Request} request
   * @returns {Promise<Sight>}
   */
  async ask(request) {
    // Made here, its stack has the test's own line.
    const failure = new Error();
    const line = `${JSON.stringify(request)}\n`;
    /** @type {Answer} */
    const answer = await new Promise((resolve) => {
      this.#waiting.push(resolve);
      if (this.#ending !== undefined) return this.#end(this.#ending);
      this.#keepProcessAlive(true);
      this.#child.stdin.write(line);
    });
    if ("given" in answer) return answer.given;
    const frames = failure.stack?.replace(/^.*/, "");
    throw Object.assign(failure, { message: answer.failed, stack: `Error: ${answer.failed}${frames}` });
  }

  /** For the next test. */
  release() {
    idle.push(this);
    if (idle.length > MOST_IDLE) idle.shift()?.stop();
  }

  stop() {
    this.#child.stdin.end();
  }

  /** @param {Answer} answer */
  #hear(answer) {
    this.#waiting.shift()?.(answer);
    this.#keepProcessAlive(this.#waiting.length > 0);
  }

  /** @param {string} why */
  #end(why) {
    this.#ending ??= why;
    while (this.#waiting.length > 0) this.#hear({ failed: `lab-ci has ended: ${this.#ending}` });
  }

  /** @param {boolean} isAwaited */
  #keepProcessAlive(isAwaited) {
    /** @type {any[]} In Bun the streams have no such methods. */
    const handles = [this.#child, ...this.#child.stdio];
    for (const handle of handles) handle?.[isAwaited ? "ref" : "unref"]?.();
  }
}
