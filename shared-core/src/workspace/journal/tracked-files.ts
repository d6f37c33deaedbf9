// Tracked files are always covered: beyond the budget, and in folders that a tool rebuilds.
import { basename, dirname, join } from "node:path";
import { readIndex } from "../git/index-file.ts";
import { findRepository, type Repository } from "../git/repository.ts";
import { type Baseline, trackedBelow } from "./baseline.ts";
import { inspect } from "./version.ts";

function listTracked(repository: Repository): string[] {
  const index = readIndex(repository);
  return index ? Array.from(trackedBelow(index, repository.top), ([path]) => path) : [];
}

/** Reads each repository's index once, when it is first asked about a file there. */
export function createTrackedTest(): (path: string) => boolean {
  const byFolder = new Map<string, Set<string> | undefined>();
  const byTop = new Map<string, Set<string>>();
  function findTracked(folder: string): Set<string> | undefined {
    const repository = findRepository(folder);
    if (repository && !byTop.has(repository.top)) byTop.set(repository.top, new Set(listTracked(repository)));
    return repository && byTop.get(repository.top);
  }
  return (path) => {
    const folder = dirname(path);
    if (!byFolder.has(folder)) byFolder.set(folder, findTracked(folder));
    return byFolder.get(folder)?.has(path) ?? false;
  };
}

/** Gives a function that lists the files in skipped folders that git has begun to track since it last looked. */
export function watchSkippedFolders(baseline: Baseline): (repositories: Repository[]) => string[] {
  const stamps = new Map<string, string>();
  const isSkipped = (path: string): boolean =>
    baseline.folders.get(path)?.skipped ?? (dirname(path) !== path && isSkipped(dirname(path)));

  function mayHaveNew(repository: Repository, isFirst: boolean): boolean {
    const stat = inspect(join(repository.gitDir, "index"));
    const stamp = typeof stat === "object" ? `${stat.ino}:${stat.size}:${stat.mtimeMs}` : "";
    if (stamp === stamps.get(repository.top)) return false;
    stamps.set(repository.top, stamp);
    // The first baseline has just taken every tracked file.
    const bytes = isFirst ? undefined : readIndex(repository)?.bytes;
    if (!bytes) return false;
    // Searching the index costs far less than parsing it, but version 4 shortens its names.
    const names = new Set(
      [...baseline.folders].flatMap(([path, { skipped }]) => (skipped ? basename(path) : [])),
    );
    return [...names].some((name) => bytes.readUInt32BE(4) === 4 || bytes.includes(`${name}/`));
  }

  let isFirst = true;
  return (repositories) => {
    const changed = repositories.filter((repository) => mayHaveNew(repository, isFirst));
    isFirst = false;
    return changed
      .flatMap(listTracked)
      .filter((path) => !baseline.files.has(path) && isSkipped(dirname(path)));
  };
}
