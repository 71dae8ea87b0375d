// Lets the agent have something done inside the host. An order is a file, which is removed once it has been read.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { TRIAL } from "./report.cjs";

const FOLDER = `${TRIAL}/orders`;
const EVERY_MS = 15;

/** @type {Map<string, (text: string) => void>} */
const takers = new Map();

function look() {
  /** @type {[string, string][]} */
  const orders = [];
  try {
    for (const name of readdirSync(FOLDER).filter((name) => takers.has(name))) {
      orders.push([name, readFileSync(`${FOLDER}/${name}`, "utf8")]);
      rmSync(`${FOLDER}/${name}`);
    }
  } catch {
    // A plugin has removed the folder, or another process has taken the order.
  }
  for (const [name, text] of orders) takers.get(name)?.(text);
}

/**
 * @param {string} name
 * @param {(text: string) => void} obey
 */
export function onOrder(name, obey) {
  takers.set(name, obey);
}

setInterval(look, EVERY_MS).unref();
