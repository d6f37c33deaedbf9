import { accessSync, constants, lstatSync, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { isWithin } from "../workspace/path-policy.ts";

const WINDOWS = process.platform === "win32";

/** Windows ignores the case of names, which a copy of the environment does not. The last one is the latest. */
function findPathName(env: NodeJS.ProcessEnv): string {
  return (WINDOWS && Object.keys(env).findLast((name) => name.toUpperCase() === "PATH")) || "PATH";
}

export function withPath(env: NodeJS.ProcessEnv, path: string): NodeJS.ProcessEnv {
  return { ...env, [findPathName(env)]: path };
}

/** The folders in which `findProgram` looks. */
export function listTrustedFolders(env: NodeJS.ProcessEnv, roots: readonly string[]): string[] {
  const path = env[findPathName(env)] ?? "";
  const trusted = (WINDOWS ? path.replaceAll('"', "") : path)
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !roots.some((root) => isWithin(root, folder)));
  // On Windows these would be folders of the current drive, which any user may create.
  return WINDOWS ? trusted : [...trusted, "/usr/bin", "/bin"];
}

/**
 * The full path of a program that StemCode itself relies on. A folder of the workspace on PATH is passed over, since
 * a command could put its own program there, and the system's folders stand in for the bare PATH of some editors.
 */
export function findProgram(
  name: string,
  env: NodeJS.ProcessEnv,
  roots: readonly string[],
): string | undefined {
  // Beside `npx.cmd` lies `npx`, a shell script that Windows cannot run.
  const endings = WINDOWS && !/\.(exe|com|cmd|bat)$/i.test(name) ? [".exe", ".com", ".cmd", ".bat"] : [""];
  return listTrustedFolders(env, roots)
    .flatMap((folder) => endings.map((ending) => join(folder, name + ending)))
    .find(isExecutable);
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
