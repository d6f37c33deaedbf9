import { execa } from "execa";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { extract } from "tar";
import { PLATFORMS } from "./archive.mjs";
import { readJson, withStage } from "./stage.mjs";

async function pack(cwd, ...args) {
  const { stdout } = await execa("npm", ["pack", "--json", "--ignore-scripts", ...args], { cwd });
  // npm 12 keys the results by name.
  return Object.values(JSON.parse(stdout))[0];
}

/** npm installs only this machine's ripgrep, so another platform's is fetched, and held to the lock file. */
async function addRipgrep(stage, platform) {
  const name = `@vscode/ripgrep-${platform}`;
  const { version, integrity } = readJson("package-lock.json").packages[`node_modules/${name}`];
  const packed = await pack(dirname(stage), "--prefer-offline", `${name}@${version}`);
  if (packed.integrity !== integrity) throw new Error(`${name} is not what package-lock.json records.`);
  const cwd = join(stage, "dist/bin", platform);
  mkdirSync(cwd, { recursive: true });
  await extract({ file: join(dirname(stage), packed.filename), cwd, strip: 2 }, ["package/bin"]);
}

/** Writes the tarball into `destination`, and returns its path. */
export function packTarball(destination, { allPlatforms = false } = {}) {
  return withStage("package", async (stage) => {
    // Without the scripts and development tools, which are of no use away from the sources.
    const { name, version, description, license, bin, type, exports, engines } = readJson("package.json");
    const manifest = { name, version, description, license, bin, type, exports, engines, private: true };
    writeFileSync(join(stage, "package.json"), JSON.stringify(manifest, null, 2));
    if (allPlatforms) await Promise.all(Object.keys(PLATFORMS).map((key) => addRipgrep(stage, key)));
    return join(destination, (await pack(stage, "--pack-destination", destination)).filename);
  });
}
