// Copies and moves whole git folders between the workspace and the journal, which may be on different disks.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../../../base/errors.ts";
import { renamePatientlySync } from "../../../system/rename.ts";
import { inspect } from "../version.ts";
import { linkOrCopy, listGitFolder } from "./mirror.ts";

/** Copies a git folder or a `.git` file, without the files in `except`. Its objects become hard links if they can. */
export function copyGitFolder(from: string, to: string, except: readonly string[] = []): string[] {
  const { files, folders } = listGitFolder(from);
  const left = new Set(except);
  const copied: string[] = [];
  for (const [folder, { mode, objects }] of folders) {
    fs.mkdirSync(join(to, folder), { recursive: true });
    fs.chmodSync(join(to, folder), mode | 0o700);
    for (const name of objects.filter((object) => !left.has(object))) {
      linkOrCopy(join(from, name), join(to, name));
      copied.push(name);
    }
  }
  for (const name of [...files.keys()].filter((file) => !left.has(file))) {
    fs.cpSync(join(from, name), join(to, name), {
      verbatimSymlinks: true,
      mode: fs.constants.COPYFILE_FICLONE,
    });
    copied.push(name);
  }
  return copied;
}

/** The source goes only once the copy is whole. The files in `except` stay behind. */
export function moveGitFolder(from: string, to: string, except: readonly string[] = []): void {
  fs.mkdirSync(dirname(to), { recursive: true });
  if (inspect(to)) {
    // Only files without a copy can be there, which stay in place through every move.
    copyGitFolder(from, to);
    return fs.rmSync(from, { recursive: true });
  }
  const staying = except.filter((name) => inspect(join(from, name)));
  try {
    if (staying.length === 0) return renamePatientlySync(from, to);
  } catch (error) {
    if (codeOf(error) !== "EXDEV") throw error;
  }
  const partial = `${to}.partial`;
  let copied: string[];
  try {
    copied = copyGitFolder(from, partial, staying);
    renamePatientlySync(partial, to);
  } finally {
    fs.rmSync(partial, { recursive: true, force: true });
  }
  for (const name of staying.length > 0 ? copied : [""]) fs.rmSync(join(from, name), { recursive: true });
}
