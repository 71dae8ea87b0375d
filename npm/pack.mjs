// Writes the npm tarballs. `scripts/npm-packages` describes the arguments.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

/** @typedef {{ os: string, cpu: string }} Platform In npm's words. */

/** By the kind of executable and its code for the processor. @type {Record<string, Platform>} */
const PLATFORMS = {
  "elf 3e": { os: "linux", cpu: "x64" },
  "elf b7": { os: "linux", cpu: "arm64" },
  "mach-o 1000007": { os: "darwin", cpu: "x64" },
  "mach-o 100000c": { os: "darwin", cpu: "arm64" },
};
const HEADER_BYTES = 20;

/** @param {string} path */
const inRepository = (path) => new URL(`../${path}`, import.meta.url);
const version = /^version = "(.*)"$/m.exec(fs.readFileSync(inRepository("Cargo.toml"), "utf8"))?.[1];
/** @type {{ name: string, license: string, repository: object }} */
const launcher = JSON.parse(fs.readFileSync(inRepository("npm/lab-ci/package.json"), "utf8"));
/** @param {Platform} platform */
const nameOf = ({ os, cpu }) => `${launcher.name}-${os}-${cpu}`;

/**
 * Read from the file, since a release packs every platform's binary on one machine.
 * @param {string} binary
 * @returns {Platform | undefined}
 */
function platformOf(binary) {
  const header = Buffer.alloc(HEADER_BYTES);
  fs.readFileSync(binary).copy(header);
  const magic = header.toString("hex", 0, 4);
  if (magic === "7f454c46") return PLATFORMS[`elf ${header.readUInt16LE(18).toString(16)}`];
  if (magic === "cffaedfe") return PLATFORMS[`mach-o ${header.readUInt32LE(4).toString(16)}`];
  return undefined;
}

/**
 * @param {object} manifest
 * @param {Record<string, string | URL>} contents By path in the package, the file or folder to copy there.
 * @param {string} destination
 */
function pack(manifest, contents, destination) {
  const folder = fs.mkdtempSync(join(tmpdir(), "lab-ci-npm-"));
  try {
    for (const [path, source] of Object.entries({ ...contents, LICENSE: inRepository("LICENSE") })) {
      fs.cpSync(source, join(folder, path), { recursive: true, dereference: true });
    }
    // A binary that came from an artifact has lost its permissions.
    for (const program of fs.readdirSync(join(folder, "bin"))) fs.chmodSync(join(folder, "bin", program), 0o755);
    fs.writeFileSync(join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
    execFileSync("npm", ["pack", "--offline", "--loglevel=error", "--pack-destination", destination], { cwd: folder, stdio: "inherit" });
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

const [binary, folder] = process.argv.slice(2);
const platform = platformOf(binary);
if (!platform) {
  console.error(`npm-packages: ${binary} is not a Linux or macOS executable for x64 or arm64`);
  process.exit(2);
}
const destination = resolve(folder);
fs.mkdirSync(destination, { recursive: true });

// The Linux binaries of a release are static, so they name no `libc`.
pack(
  {
    name: nameOf(platform),
    version,
    description: `The ${platform.os} ${platform.cpu} binary of ${launcher.name}`,
    license: launcher.license,
    repository: launcher.repository,
    os: [platform.os],
    cpu: [platform.cpu],
    preferUnplugged: true,
  },
  { "bin/lab-ci": binary, "THIRD-PARTY-NOTICES.md": inRepository("THIRD-PARTY-NOTICES.md") },
  destination,
);
pack(
  { ...launcher, version, optionalDependencies: Object.fromEntries(Object.values(PLATFORMS).map((each) => [nameOf(each), version])) },
  {
    bin: inRepository("npm/lab-ci/bin"),
    lib: inRepository("npm/lab-ci/lib"),
    types: inRepository("js/types/client"),
    "types/messages.d.ts": inRepository("npm/lab-ci/lib/messages.d.ts"),
    harness: inRepository("js/types/harness"),
    "lab.config.schema.json": inRepository("schema/lab.config.schema.json"),
    "README.md": inRepository("npm/lab-ci/README.md"),
  },
  destination,
);
