import { createHash } from "node:crypto";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { NOTICES_FILE } from "../notices/notices.mjs";
import { fromRoot } from "./stage.mjs";

/** Lists everything in the folder as `sha256sum` would. */
export function writeChecksums(folder) {
  const names = readdirSync(folder).filter((name) => name !== "SHA256SUMS");
  const hash = (name) =>
    createHash("sha256")
      .update(readFileSync(join(folder, name)))
      .digest("hex");
  writeFileSync(
    join(folder, "SHA256SUMS"),
    names
      .sort()
      .map((name) => `${hash(name)}  ${name}\n`)
      .join(""),
  );
}

/** Makes a folder of packages a location that the installers take. */
export function finishRelease(folder) {
  for (const name of ["install.sh", "install.ps1"])
    cpSync(fromRoot(`scripts/install/${name}`), join(folder, name));
  cpSync(fromRoot(`dist/${NOTICES_FILE}`), join(folder, NOTICES_FILE));
  writeChecksums(folder);
}
