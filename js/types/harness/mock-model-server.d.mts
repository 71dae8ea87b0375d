/**
 * An OpenAI-compatible endpoint that answers every chat request with `OK`.
 * @param {{ port?: number, capturePath?: string }} [options] `capturePath` gets a JSON line for each request.
 */
export function startMockModelServer({ port, capturePath }?: {
    port?: number;
    capturePath?: string;
}): Promise<{
    port: number;
    capturePath: string | undefined;
    readonly requestCount: number;
    close(): Promise<void>;
}>;
