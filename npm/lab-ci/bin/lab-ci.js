#!/usr/bin/env node
// Runs the binary of this machine's platform package, and ends as it ends.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { findBinary } from "../lib/binary.js";

const LAB_ERROR = 3;

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(LAB_ERROR);
}

let binary = "";
try {
  binary = findBinary();
} catch (error) {
  fail(/** @type {Error} */ (error).message);
}
// These come first, so that no signal can end this process and leave the binary running.
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"])) {
  process.on(signal, () => child.kill(signal));
}
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot run ${binary}: ${error.message}`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : (code ?? LAB_ERROR)));
