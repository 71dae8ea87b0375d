import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

/** The path of the binary in this machine's platform package. */
export function findBinary() {
  /** @type {{ name: string, version: string, optionalDependencies: Record<string, string> }} */
  const own = require("../package.json");
  const platform = `${process.platform}-${process.arch}`;
  const name = `${own.name}-${platform}`;
  if (!(name in own.optionalDependencies)) {
    throw new Error(`lab-ci runs on Linux and macOS, on x64 and arm64, and this is ${platform}. On Windows, use WSL 2.`);
  }
  /** @type {{ version: string }} */
  let found;
  try {
    found = require(`${name}/package.json`);
  } catch {
    throw new Error(
      `${name}, which holds the binary, is not installed. Install ${own.name} again on this machine, ` +
        "without --omit=optional or --no-optional.",
    );
  }
  if (found.version !== own.version) {
    throw new Error(`${own.name} is ${own.version}, but ${name} is ${found.version}. Install ${own.name} again.`);
  }
  return require.resolve(`${name}/bin/lab-ci`);
}
