/// <reference lib="esnext.disposable" preserve="true" />
// The steps of a scenario as methods.

/** @import { Driver } from "./driver.js" */
/** @import { Expect, Login, Question, ScenarioStep, ServiceAction, Size, Turn } from "./messages.js" */

/** @typedef {Pick<ScenarioStep, "session" | "project">} Where */
/** @typedef {Where & Pick<ScenarioStep, "expect" | "holdMs">} StepOptions */
/** @typedef {StepOptions & Pick<ScenarioStep, "subagentReply" | "choose" | "answer">} CommandOptions */
/** @typedef {CommandOptions & Pick<ScenarioStep, "model" | "agent" | "midTurn">} CallOptions */
/** @typedef {CallOptions & Pick<ScenarioStep, "reply" | "attach">} PromptOptions */

/** @type {Set<Host>} */
const unclosed = new Set();

// Some faults show only at the end. Vitest and Bun end their processes without this event.
process.on("beforeExit", () => {
  for (const host of unclosed) {
    host.close().catch((error) => {
      console.error(`In a host that was never closed: ${error.message}`);
      process.exitCode = 1;
    });
  }
});

/**
 * A running OpenCode with the plugin in it. A step rejects if it ends in an error that it does not expect, if one of its
 * expectations is not met, or if the lab's own checks see the plugin crash.
 */
export class Host {
  /** @type {Driver | undefined} */
  #driver;

  /**
   * Tests get one from `open`.
   * @param {unknown} driver
   * @param {string} version
   */
  constructor(driver, version) {
    this.#driver = /** @type {Driver} */ (driver);
    /** Of OpenCode. */
    this.version = version;
    unclosed.add(this);
  }

  /**
   * Any step, as a manifest would have it.
   * @param {ScenarioStep} step
   */
  async step(step) {
    return /** @type {Turn} */ (await this.#open().ask({ step }));
  }

  /**
   * Has the model call a tool of the plugin's, of an MCP server's or of OpenCode's.
   * @param {string} tool
   * @param {Record<string, unknown>} [input]
   * @param {CallOptions} [options]
   */
  call(tool, input = {}, options) {
    return this.step({ ...options, call: { tool, input } });
  }

  /**
   * Sends a text as the user. The model answers with `reply`, or else with `OK`.
   * @param {string} text
   * @param {PromptOptions} [options]
   */
  prompt(text, options) {
    return this.step({ ...options, prompt: text });
  }

  /**
   * Runs a slash command.
   * @param {string} line Such as `/notes list`.
   * @param {CommandOptions} [options]
   */
  command(line, options) {
    return this.step({ ...options, command: line });
  }

  /** @param {StepOptions} [options] */
  compact(options) {
    return this.step({ ...options, compact: true });
  }

  /**
   * Takes back the session's latest prompt.
   * @param {StepOptions} [options]
   */
  undo(options) {
    return this.step({ ...options, undo: true });
  }

  /**
   * Stops OpenCode cleanly and starts it again on the same state.
   * @param {StepOptions} [options]
   */
  restart(options) {
    return this.step({ ...options, restart: true });
  }

  /**
   * Sends a text with `opencode run`.
   * @param {string} text
   * @param {StepOptions} [options]
   */
  run(text, options) {
    return this.step({ ...options, run: text });
  }

  /**
   * Runs a program from the plugin's `bin`.
   * @param {string} line Its name and its arguments.
   * @param {StepOptions} [options]
   */
  bin(line, options) {
    return this.step({ ...options, bin: line });
  }

  /**
   * Runs a shell command in the sandbox's project.
   * @param {string} command
   * @param {StepOptions} [options]
   */
  shell(command, options) {
    return this.step({ ...options, shell: command });
  }

  /**
   * @param {string} name
   * @param {ServiceAction} action
   * @param {StepOptions} [options]
   */
  service(name, action, options) {
    return this.step({ ...options, service: { name, action } });
  }

  /**
   * Moves the plugin's timers and clock forward.
   * @param {number} ms
   * @param {StepOptions} [options]
   */
  advance(ms, options) {
    return this.step({ ...options, advanceMs: ms });
  }

  /**
   * Logs in to a provider. It needs `open({ vendor: true })`.
   * @param {Login} login
   * @param {StepOptions} [options]
   */
  login(login, options) {
    return this.step({ ...options, login });
  }

  /**
   * Types into the terminal interface. This and the next three need `open({ terminal: true })`.
   * @param {string} text
   * @param {StepOptions} [options]
   */
  type(text, options) {
    return this.step({ ...options, type: text });
  }

  /**
   * @param {string | string[]} keys Such as `enter` or `ctrl+y`.
   * @param {StepOptions} [options]
   */
  press(keys, options) {
    return this.step({ ...options, press: keys });
  }

  /**
   * @param {string} id
   * @param {StepOptions} [options]
   */
  terminalCommand(id, options) {
    return this.step({ ...options, terminalCommand: id });
  }

  /**
   * @param {Size} size
   * @param {StepOptions} [options]
   */
  resize(size, options) {
    return this.step({ ...options, resize: size });
  }

  /**
   * Waits until these expectations are met, and gives all that has happened since the latest step began.
   * @param {Expect} expect
   * @param {Where & Pick<ScenarioStep, "holdMs">} [options]
   */
  expect(expect, options) {
    return this.step({ ...options, expect });
  }

  /**
   * A file's text, or null if there is no such file.
   * @param {string} path Relative to the project, or starting with `~/` or `/`.
   * @param {Pick<Where, "project">} [where]
   * @returns {Promise<string | null>}
   */
  file(path, where) {
    return this.#look({ file: { ...where, path } });
  }

  /**
   * The session's messages, each as `ROLE: TEXT`.
   * @param {Where} [where]
   * @returns {Promise<string[]>}
   */
  messages(where = {}) {
    return this.#look({ messages: where });
  }

  /** @returns {Promise<string[]>} The ids of those that a user can choose. */
  providers() {
    return this.#look("providers");
  }

  /** @returns {Promise<string[]>} Each as `PROVIDER/MODEL`. */
  models() {
    return this.#look("models");
  }

  /** @returns {Promise<string[]>} The command lines of those that run beside OpenCode. */
  processes() {
    return this.#look("processes");
  }

  /** @returns {Promise<string>} What the terminal interface shows. */
  screen() {
    return this.#look("screen");
  }

  /** Ends the test. It rejects if the lab's own checks have seen a failure, or a crash that the plugin swallowed. */
  async close() {
    const driver = this.#driver;
    this.#driver = undefined;
    unclosed.delete(this);
    await driver?.ask("close").finally(() => driver.release());
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  #open() {
    if (!this.#driver) throw new Error("this host is closed");
    return this.#driver;
  }

  /**
   * @param {Question} look
   * @returns {Promise<any>}
   */
  async #look(look) {
    return this.#open().ask({ look });
  }
}
