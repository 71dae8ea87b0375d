// A stand-in for the memory service. Its state is a file, so it outlives a stop and not a reset.
import { appendFileSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const STORE = "memories.txt";
appendFileSync(STORE, "");

createServer(async (request, response) => {
  if (request.method === "POST") appendFileSync(STORE, `${await text(request)}\n`);
  const stored = readFileSync(STORE, "utf8").split("\n").filter(Boolean);
  response.end(JSON.stringify(["The user prefers tabs.", ...stored]));
}).listen(Number(process.env.PORT), "127.0.0.1");
