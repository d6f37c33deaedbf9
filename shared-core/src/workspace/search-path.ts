// PATH often holds a folder of the workspace, as under `npx` or in a virtual environment. A repository or a
// sandboxed command can put a program there, so StemCode never looks there for the programs that it runs itself.
import { delimiter, isAbsolute } from "node:path";
import { orUndefined } from "../base/fallible.ts";
import { followLinks, isWithin } from "./path-policy.ts";

const WINDOWS = process.platform === "win32";

/** Shared by the process's sessions, as PATH is: what one session's command wrote must not run for another. */
const workspaces = new Set<string>();

/** Windows ignores the case of names, which a copy of the environment does not. The last one is the latest. */
function findPathName(env: NodeJS.ProcessEnv): string {
  return (WINDOWS && Object.keys(env).findLast((name) => name.toUpperCase() === "PATH")) || "PATH";
}

export function readPath(env: NodeJS.ProcessEnv): string {
  return env[findPathName(env)] ?? "";
}

export function withPath(env: NodeJS.ProcessEnv, path: string): NodeJS.ProcessEnv {
  return { ...env, [findPathName(env)]: path };
}

/** Roots are real paths, and PATH can reach one through a link. A folder that cannot be followed is not trusted. */
function isOutside(roots: readonly string[], folder: string): boolean {
  const real = orUndefined(() => followLinks(folder));
  return real !== undefined && ![folder, real].some((path) => roots.some((root) => isWithin(root, path)));
}

/**
 * The folders of PATH outside `roots`. The system's own stand in for the bare PATH of some editors.
 * Following links is slow, so it is done only for the folders that are `wanted`.
 */
export function listTrustedFolders(
  env: NodeJS.ProcessEnv,
  roots: readonly string[],
  wanted: (folder: string) => boolean = () => true,
): string[] {
  const trusted = (WINDOWS ? readPath(env).replaceAll('"', "") : readPath(env))
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && wanted(folder) && isOutside(roots, folder));
  // On Windows these would be folders of the current drive, which any user may create.
  return WINDOWS ? trusted : [...trusted, "/usr/bin", "/bin"];
}

export function withTrustedPath(env: NodeJS.ProcessEnv, roots: readonly string[]): NodeJS.ProcessEnv {
  return withPath(env, listTrustedFolders(env, roots).join(delimiter));
}

export function noteWorkspace(roots: readonly string[]): void {
  for (const root of roots) workspaces.add(root);
}

/** The roots of every session so far, for code that has none at hand. Before the first, `cwd` stands in. */
export function listWorkspaces(cwd: string): string[] {
  return workspaces.size > 0 ? [...workspaces] : [cwd];
}
