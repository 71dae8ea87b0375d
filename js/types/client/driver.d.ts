export class Driver {
    /**
     * An idle one that was started in the same way, or else a new one.
     * @param {string[]} flags
     * @param {unknown} staged What else it reads from the disk only once.
     */
    static take(flags: string[], staged: unknown): Driver;
    /**
     * @param {string[]} flags
     * @param {string} key
     */
    constructor(flags: string[], key: string);
    /**
     * @param {Request} request
     * @returns {Promise<Sight>}
     */
    ask(request: Request): Promise<Sight>;
    /** For the next test. */
    release(): void;
    stop(): void;
    #private;
}
import type { Request } from "./messages.js";
import type { Sight } from "./messages.js";
