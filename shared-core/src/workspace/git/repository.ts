import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { readGitPointer } from "../../config/checkout.ts";
import { readSmallFile } from "../../system/look-up.ts";

/** Where a git repository keeps its parts. Finding them takes no process. */
export interface Repository {
  /** The top of the working tree. */
  top: string;
  /** Holds this working tree's `HEAD` and index. */
  gitDir: string;
  /** Holds the objects and settings, which linked worktrees share. */
  commonDir: string;
}

/** The repository whose working tree starts exactly at `top`. */
export function openRepository(top: string): Repository | undefined {
  const gitDir = readGitPointer(top) ?? resolve(top, ".git");
  if (!existsSync(join(gitDir, "HEAD"))) return undefined;
  return { top, gitDir, commonDir: resolve(gitDir, readSmallFile(join(gitDir, "commondir")).trim()) };
}

/** The nearest repository at or above `folder`. */
export function findRepository(folder: string): Repository | undefined {
  return openRepository(folder) ?? (dirname(folder) === folder ? undefined : findRepository(dirname(folder)));
}
