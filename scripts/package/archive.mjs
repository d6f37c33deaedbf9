// The archive that needs nothing installed: `dist`, and the Node that runs this script, with its npm.
import * as fs from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { pipeline } from "node:stream/promises";
import { create } from "tar";
import { ZipFile } from "yazl";
import { formatNotices, NOTICES_FILE } from "../notices/notices.mjs";
import { fromRoot, readJson, withStage } from "./stage.mjs";

/** Node's name for each platform that is released, and the archive's. */
export const PLATFORMS = {
  "linux-x64": "linux-x64",
  "linux-arm64": "linux-arm64",
  "darwin-x64": "osx-x64",
  "darwin-arm64": "osx-arm64",
  "win32-x64": "win-x64",
};

const HERE = `${process.platform}-${process.arch}`;
const WINDOWS = process.platform === "win32";

const findBesideNode = (...paths) =>
  paths.map((path) => join(dirname(process.execPath), path)).find((path) => fs.existsSync(path));
const npm = findBesideNode("../lib/node_modules/npm", "node_modules/npm");
const licence = findBesideNode("LICENSE", "../LICENSE", "../share/doc/nodejs/LICENSE");

/** Why this Node cannot go into an archive, if so. Homebrew's, conda's and Debian's are many files, not one. */
export function findRuntimeFault(variables = process.config.variables) {
  if (!PLATFORMS[HERE])
    return `Archives are made on ${Object.keys(PLATFORMS).join(", ")}, and this is ${HERE}.`;
  const isOn = (name) => String(variables[name]) === "true";
  const faults = [
    Object.keys(variables).some((name) => name.startsWith("node_shared") && isOn(name)) &&
      "needs libraries of this machine",
    (variables.icu_gyp_path?.includes("system") || isOn("icu_small")) && "lacks its own Unicode data",
    !npm && "has no npm beside it",
    !licence && "came without its licence",
  ].filter(Boolean);
  if (faults.length === 0) return undefined;
  return `${process.execPath} ${faults.join(", and ")}. Run this with a Node from nodejs.org, as nvm installs it.`;
}

/** In the layout of Node's own downloads, which is where programs look for npm. */
function addRuntime(stage) {
  const [node, modules] = WINDOWS ? ["node.exe", "node_modules"] : ["bin/node", "lib/node_modules"];
  fs.cpSync(process.execPath, join(stage, "runtime", node));
  // The local model and the index's embeddings are installed with npm. An `npmrc` would be this machine's.
  const filter = (path) => !/^(docs|man|\.?npmrc)$|(^|[\\/])\.bin$/.test(relative(npm, path));
  fs.cpSync(npm, join(stage, "runtime", modules, "npm"), { recursive: true, dereference: true, filter });
  const notice = {
    title: `Node.js ${process.versions.node}, with npm. Each of npm's packages has its licence in its own folder`,
    text: fs.readFileSync(licence, "utf8"),
  };
  const others = fs.readFileSync(join(stage, "dist", NOTICES_FILE), "utf8");
  fs.writeFileSync(join(stage, NOTICES_FILE), others + formatNotices([notice]));
}

/** Adds the launcher, and the installer that `/update` runs. */
export function addScripts(stage, windows) {
  const [launcher, installer] = windows ? ["stemcode.cmd", "install.ps1"] : ["stemcode", "install.sh"];
  const text = fs.readFileSync(fromRoot(`scripts/install/launchers/${launcher}`), "utf8");
  fs.mkdirSync(join(stage, "bin"), { recursive: true });
  // cmd.exe can miss a label in a file with bare line feeds.
  fs.writeFileSync(join(stage, "bin", launcher), windows ? text.replace(/\r?\n/g, "\r\n") : text, {
    mode: 0o755,
  });
  fs.cpSync(fromRoot(`scripts/install/${installer}`), join(stage, installer));
}

/** A tarball holds the folder itself. A zip holds its content, since Explorer unpacks into a new folder. */
export async function compress(stage, destination, windows) {
  const file = join(destination, `${basename(stage)}.${windows ? "zip" : "tar.gz"}`);
  if (windows) {
    const zip = new ZipFile();
    for (const name of fs.readdirSync(stage, { recursive: true }))
      if (fs.statSync(join(stage, name)).isFile()) zip.addFile(join(stage, name), name);
    zip.end();
    await pipeline(zip.outputStream, fs.createWriteStream(file));
  } else await create({ file, cwd: dirname(stage), gzip: true, portable: true }, [basename(stage)]);
  return file;
}

/** Writes this platform's archive into `destination`, and returns its path. */
export function packArchive(destination) {
  return withStage(`stemcode-${readJson("package.json").version}-${PLATFORMS[HERE]}`, (stage) => {
    addRuntime(stage);
    addScripts(stage, WINDOWS);
    return compress(stage, destination, WINDOWS);
  });
}
