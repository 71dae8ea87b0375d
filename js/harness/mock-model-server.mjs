import { once } from "node:events";
import { appendFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** @type {(key: string, content: object, reason: string | null) => string} */
const chunk = (key, content, reason) =>
  JSON.stringify({ id: "lab", created: 0, model: "mock-1", choices: [{ index: 0, [key]: content, finish_reason: reason }] });

/**
 * An OpenAI-compatible endpoint that answers every chat request with `OK`.
 * @param {{ port?: number, capturePath?: string }} [options] `capturePath` gets a JSON line for each request.
 */
export async function startMockModelServer({ port = 0, capturePath } = {}) {
  if (capturePath) writeFileSync(capturePath, "");
  let requestCount = 0;
  const server = createServer(async (request, response) => {
    const body = /** @type {{ stream?: boolean } | undefined} */ (await json(request).catch(() => undefined));
    if (!body || !request.url?.includes("/chat/completions")) {
      response.writeHead(404).end();
      return;
    }
    requestCount += 1;
    if (capturePath) appendFileSync(capturePath, `${JSON.stringify({ url: request.url, headers: request.headers, body })}\n`);
    const message = { role: "assistant", content: "OK" };
    if (body.stream) {
      const events = [chunk("delta", message, null), chunk("delta", {}, "stop"), "[DONE]"];
      response.writeHead(200, { "content-type": "text/event-stream" }).end(events.map((event) => `data: ${event}\n\n`).join(""));
    } else {
      response.writeHead(200, { "content-type": "application/json" }).end(chunk("message", message, "stop"));
    }
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    port: /** @type {import("node:net").AddressInfo} */ (server.address()).port,
    capturePath,
    get requestCount() {
      return requestCount;
    },
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
