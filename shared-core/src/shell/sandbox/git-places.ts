import { existsSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { readSmallFile } from "../../system/look-up.ts";
import { findRepository, type Repository } from "../../workspace/git/repository.ts";
import { followLinks, isWithin } from "../../workspace/path-policy.ts";

/** Where the workspace's repositories keep their parts, which may be outside it. */
export interface GitPlaces {
  tops: string[];
  readable: string[];
  /** The git folders that a git command may be let into. */
  writable: string[];
}

export function findGitPlaces(roots: readonly string[]): GitPlaces {
  const places: GitPlaces = { tops: [], readable: [], writable: [] };
  for (const root of roots) {
    const found = findRepository(root);
    if (!found || !existsSync(join(found.commonDir, "objects"))) continue;
    const repository = {
      top: found.top,
      gitDir: followLinks(found.gitDir),
      commonDir: followLinks(found.commonDir),
    };
    const { top, gitDir, commonDir } = repository;
    const folders = isWithin(commonDir, gitDir) ? [commonDir] : [commonDir, gitDir];
    places.tops.push(top);
    places.readable.push(...folders);
    if (folders.every((folder) => isWithin(root, folder)) || isOwnedByTree(repository))
      places.writable.push(...folders);
  }
  return places;
}

const USER_SETTINGS = [".gitconfig", ".config/git", ".config/git/config"];
const NAMED_FILE = /^\s*(?:path|excludesfile)\s*=\s*"?([^"#;\r\n]*[^"#;\s])/gim;
const MOST_SETTINGS = 50;

/** The user's own git settings, with the files that they include and their ignore file. Some may not exist. */
export function listGitSettings(home: string, env: NodeJS.ProcessEnv): string[] {
  const given = [env.GIT_CONFIG_GLOBAL, env.XDG_CONFIG_HOME && join(env.XDG_CONFIG_HOME, "git/config")];
  const files = new Set([
    ...USER_SETTINGS.map((name) => join(home, name)),
    ...given.flatMap((path) => (path && isAbsolute(path) && !path.startsWith("/dev/") ? path : [])),
  ]);
  for (const file of files) {
    for (const [, name = ""] of readSmallFile(file).matchAll(NAMED_FILE)) {
      const path = resolve(
        dirname(file),
        name.replace(/^~(?=\/)/, () => home),
      );
      // Other sections have a `path` too, which can be any folder.
      if (files.size < MOST_SETTINGS && readSmallFile(path)) files.add(path);
    }
  }
  return [...files, ...(env.XDG_CONFIG_HOME ? [join(env.XDG_CONFIG_HOME, "git/ignore")] : [])];
}

/** Whoever can write the workspace can point `.git` anywhere, so a folder outside must point back. */
function isOwnedByTree({ top, gitDir, commonDir }: Repository): boolean {
  const entry = join(top, ".git");
  if (gitDir !== commonDir) {
    const back = readSmallFile(join(gitDir, "gitdir")).trim();
    return (
      dirname(gitDir) === join(commonDir, "worktrees") &&
      existsSync(resolve(gitDir, back)) &&
      followLinks(resolve(gitDir, back)) === entry
    );
  }
  const tree = /^\s*worktree\s*=\s*(.+?)\s*$/m.exec(readSmallFile(join(gitDir, "config")))?.[1];
  return gitDir === entry || (tree !== undefined && resolve(gitDir, tree) === top);
}
