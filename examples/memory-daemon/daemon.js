// Moves notes from the inbox into the memory file, and beats so that the plugin can tell it is alive.
import { appendFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

const folder = process.argv[2];

function beat() {
  for (const name of readdirSync(`${folder}/inbox`).filter((it) => it.endsWith(".note")).sort()) {
    appendFileSync(`${folder}/memory.txt`, `${readFileSync(`${folder}/inbox/${name}`, "utf8")}\n`);
    rmSync(`${folder}/inbox/${name}`);
  }
  writeFileSync(`${folder}/heartbeat.json`, JSON.stringify({ alive: true, pid: process.pid }));
}

beat();
setInterval(beat, 200);
