import * as fs from "node:fs";
import { join } from "node:path";

/** Each path below a folder: a folder, a link, or a file with its bytes as Latin-1. */
export type Snapshot = Record<string, { mode?: string; link?: string; bytes?: string }>;

export function takeSnapshot(root: string): Snapshot {
  const names = fs.readdirSync(root, { recursive: true, encoding: "utf8" });
  const describe = (path: string) => {
    const stat = fs.lstatSync(path);
    if (stat.isSymbolicLink()) return { link: fs.readlinkSync(path) };
    const mode = (stat.mode & 0o777).toString(8);
    return stat.isFile() ? { mode, bytes: fs.readFileSync(path, "latin1") } : { mode };
  };
  const own = names.filter((name) => !/^\.(git|stemcode)(\/|$)/.test(name)).sort();
  return Object.fromEntries(own.map((name) => [name, describe(join(root, name))]));
}

export function restoreSnapshot(root: string, snapshot: Snapshot) {
  for (const [name, { mode, link, bytes }] of Object.entries(snapshot)) {
    const path = join(root, name);
    if (link) fs.symlinkSync(link, path);
    else if (bytes === undefined) fs.mkdirSync(path);
    else fs.writeFileSync(path, bytes, "latin1");
    if (mode) fs.chmodSync(path, mode);
  }
}
