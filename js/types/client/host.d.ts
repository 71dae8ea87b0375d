/// <reference lib="esnext.disposable" preserve="true" />
/**
 * A running OpenCode with the plugin in it. A step rejects if it ends in an error that it does not expect, if one of its
 * expectations is not met, or if the lab's own checks see the plugin crash.
 */
export class Host {
    /**
     * Tests get one from `open`.
     * @param {unknown} driver
     * @param {string} version
     */
    constructor(driver: unknown, version: string);
    /** Of OpenCode. */
    version: string;
    /**
     * Any step, as a manifest would have it.
     * @param {ScenarioStep} step
     */
    step(step: ScenarioStep): Promise<Turn>;
    /**
     * Has the model call a tool of the plugin's, of an MCP server's or of OpenCode's.
     * @param {string} tool
     * @param {Record<string, unknown>} [input]
     * @param {CallOptions} [options]
     */
    call(tool: string, input?: Record<string, unknown>, options?: CallOptions): Promise<Turn>;
    /**
     * Sends a text as the user. The model answers with `reply`, or else with `OK`.
     * @param {string} text
     * @param {PromptOptions} [options]
     */
    prompt(text: string, options?: PromptOptions): Promise<Turn>;
    /**
     * Runs a slash command.
     * @param {string} line Such as `/notes list`.
     * @param {CommandOptions} [options]
     */
    command(line: string, options?: CommandOptions): Promise<Turn>;
    /** @param {StepOptions} [options] */
    compact(options?: StepOptions): Promise<Turn>;
    /**
     * Takes back the session's latest prompt.
     * @param {StepOptions} [options]
     */
    undo(options?: StepOptions): Promise<Turn>;
    /**
     * Stops OpenCode cleanly and starts it again on the same state.
     * @param {StepOptions} [options]
     */
    restart(options?: StepOptions): Promise<Turn>;
    /**
     * Sends a text with `opencode run`.
     * @param {string} text
     * @param {StepOptions} [options]
     */
    run(text: string, options?: StepOptions): Promise<Turn>;
    /**
     * Runs a program from the plugin's `bin`.
     * @param {string} line Its name and its arguments.
     * @param {StepOptions} [options]
     */
    bin(line: string, options?: StepOptions): Promise<Turn>;
    /**
     * Runs a shell command in the sandbox's project.
     * @param {string} command
     * @param {StepOptions} [options]
     */
    shell(command: string, options?: StepOptions): Promise<Turn>;
    /**
     * @param {string} name
     * @param {ServiceAction} action
     * @param {StepOptions} [options]
     */
    service(name: string, action: ServiceAction, options?: StepOptions): Promise<Turn>;
    /**
     * Moves the plugin's timers and clock forward.
     * @param {number} ms
     * @param {StepOptions} [options]
     */
    advance(ms: number, options?: StepOptions): Promise<Turn>;
    /**
     * Logs in to a provider. It needs `open({ vendor: true })`.
     * @param {Login} login
     * @param {StepOptions} [options]
     */
    login(login: Login, options?: StepOptions): Promise<Turn>;
    /**
     * Types into the terminal interface. This and the next three need `open({ terminal: true })`.
     * @param {string} text
     * @param {StepOptions} [options]
     */
    type(text: string, options?: StepOptions): Promise<Turn>;
    /**
     * @param {string | string[]} keys Such as `enter` or `ctrl+y`.
     * @param {StepOptions} [options]
     */
    press(keys: string | string[], options?: StepOptions): Promise<Turn>;
    /**
     * @param {string} id
     * @param {StepOptions} [options]
     */
    terminalCommand(id: string, options?: StepOptions): Promise<Turn>;
    /**
     * @param {Size} size
     * @param {StepOptions} [options]
     */
    resize(size: Size, options?: StepOptions): Promise<Turn>;
    /**
     * Waits until these expectations are met, and gives all that has happened since the latest step began.
     * @param {Expect} expect
     * @param {Where & Pick<ScenarioStep, "holdMs">} [options]
     */
    expect(expect: Expect, options?: Where & Pick<ScenarioStep, "holdMs">): Promise<Turn>;
    /**
     * A file's text, or null if there is no such file.
     * @param {string} path Relative to the project, or starting with `~/` or `/`.
     * @param {Pick<Where, "project">} [where]
     * @returns {Promise<string | null>}
     */
    file(path: string, where?: Pick<Where, "project">): Promise<string | null>;
    /**
     * The session's messages, each as `ROLE: TEXT`.
     * @param {Where} [where]
     * @returns {Promise<string[]>}
     */
    messages(where?: Where): Promise<string[]>;
    /** @returns {Promise<string[]>} The ids of those that a user can choose. */
    providers(): Promise<string[]>;
    /** @returns {Promise<string[]>} Each as `PROVIDER/MODEL`. */
    models(): Promise<string[]>;
    /** @returns {Promise<string[]>} The command lines of those that run beside OpenCode. */
    processes(): Promise<string[]>;
    /** @returns {Promise<string>} What the terminal interface shows. */
    screen(): Promise<string>;
    /** Ends the test. It rejects if the lab's own checks have seen a failure, or a crash that the plugin swallowed. */
    close(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
    #private;
}
export type Where = Pick<ScenarioStep, "session" | "project">;
export type StepOptions = Where & Pick<ScenarioStep, "expect" | "holdMs">;
export type CommandOptions = StepOptions & Pick<ScenarioStep, "subagentReply" | "choose" | "answer">;
export type CallOptions = CommandOptions & Pick<ScenarioStep, "model" | "agent" | "midTurn">;
export type PromptOptions = CallOptions & Pick<ScenarioStep, "reply" | "attach">;
import type { ScenarioStep } from "./messages.js";
import type { Turn } from "./messages.js";
import type { ServiceAction } from "./messages.js";
import type { Login } from "./messages.js";
import type { Size } from "./messages.js";
import type { Expect } from "./messages.js";
