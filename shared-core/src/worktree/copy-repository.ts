// Gives a copy a repository of its own. `git worktree` would share the original's branches and stash, and plain
// alternates would break at the original's next `git gc`. So the objects are hard-linked into a store that no command
// can write, and the copy borrows from that.
import * as fs from "node:fs";
import { join, resolve } from "node:path";
import { codeOf } from "../base/errors.ts";
import { listEntries } from "../system/list-entries.ts";
import { readSmallFile } from "../system/look-up.ts";
import { cloneOrCopy } from "../workspace/journal/file-bytes.ts";
import type { Copier, CopyJob } from "./copy-files.ts";

/** Of a git folder, what all its working trees share, and what belongs to one. */
const SHARED = /^(config|packed-refs|refs|reftable|logs|hooks|info|shallow|lfs|rr-cache)$/;
const OWN = /^(index|sharedindex\..*|config\.worktree|info|modules)$/;

export function copyRepository({ repository, to }: CopyJob, copier: Copier, objects: string): void {
  const target = join(to, ".git");
  for (const [folder, wanted] of [
    [repository.commonDir, SHARED],
    [repository.gitDir, OWN],
  ] as const) {
    for (const { name } of listEntries(folder))
      if (wanted.test(name)) copier.copyGit(fs.realpathSync(join(folder, name)), join(target, name));
  }
  // After the refs, so that every object they name is there. A repack meanwhile moves objects, so look again.
  for (let tries = 0; tries < 5 && !linkObjects(join(repository.commonDir, "objects"), objects); tries++);
  for (const folder of ["refs", "objects/info", "objects/pack"])
    fs.mkdirSync(join(target, folder), { recursive: true });
  fs.writeFileSync(join(target, "objects/info/alternates"), `${objects}\n`);
}

/** Takes in the objects of a folder, and those that it borrows. False if one went away meanwhile. */
function linkObjects(source: string, target: string, depth = 0): boolean {
  let isWhole = true;
  for (const folder of listEntries(source).filter(({ name }) => /^([0-9a-f]{2}|pack)$/.test(name))) {
    fs.mkdirSync(join(target, folder.name), { recursive: true });
    for (const { name } of listEntries(join(source, folder.name))) {
      if (/^([0-9a-f]+|.*-[0-9a-f]+\.(pack|idx|rev|promisor|mtimes))$/.test(name))
        isWhole = linkFile(join(source, folder.name, name), join(target, folder.name, name)) && isWhole;
    }
  }
  const borrowed = readSmallFile(join(source, "info/alternates")).match(/^[^#\r\n].*/gm) ?? [];
  // Git follows alternates to the same depth.
  for (const path of depth < 5 ? borrowed : [])
    isWhole = linkObjects(resolve(source, path), target, depth + 1) && isWhole;
  return isWhole;
}

function linkFile(source: string, target: string): boolean {
  try {
    fs.linkSync(source, target);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return false;
    // The home is on another file system, or on one without hard links.
    if (codeOf(error) !== "EEXIST") cloneOrCopy(source, target);
  }
  return true;
}
