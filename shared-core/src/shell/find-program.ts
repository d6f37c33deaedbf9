import { accessSync, constants, lstatSync, statSync } from "node:fs";
import { join } from "node:path";
import { listTrustedFolders } from "../workspace/search-path.ts";

const WINDOWS = process.platform === "win32";

/** The full path of a program that StemCode itself relies on, which is never one from the workspace. */
export function findProgram(
  name: string,
  env: NodeJS.ProcessEnv,
  roots: readonly string[],
): string | undefined {
  // Beside `npx.cmd` lies `npx`, a shell script that Windows cannot run.
  const endings = WINDOWS && !/\.(exe|com|cmd|bat)$/i.test(name) ? [".exe", ".com", ".cmd", ".bat"] : [""];
  const findIn = (folder: string) => endings.map((ending) => join(folder, name + ending)).find(isExecutable);
  return listTrustedFolders(env, roots, (folder) => findIn(folder) !== undefined)
    .map(findIn)
    .find(Boolean);
}

function isExecutable(path: string): boolean {
  try {
    // Nearly all are missing, and an error is slow to make.
    if (!lstatSync(path, { throwIfNoEntry: false })) return false;
    accessSync(path, constants.X_OK);
    // A program from the Microsoft Store is on PATH as a link that `stat` cannot follow.
    return WINDOWS ? !lstatSync(path).isDirectory() : statSync(path).isFile();
  } catch {
    return false;
  }
}
