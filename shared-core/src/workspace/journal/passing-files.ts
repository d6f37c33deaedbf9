// A file that one command makes, commits and deletes is on the disk for neither scan. Git's history still shows it.
import { join } from "node:path";
import { findRepository } from "../git/repository.ts";
import { readGit, runGit } from "../git/run-git.ts";
import type { GitChange } from "./git/change.ts";
import type { ObjectStore } from "./object-store.ts";
import { ABSENT, type Change, fileVersion, inspect, type Version } from "./version.ts";

const MAX_FILES = 200;

/** Changes from nothing to nothing, by way of the committed version. Auto-commit needs them to commit the deletion. */
export async function findPassingFiles(
  root: string,
  step: { changes: Change[]; git: GitChange[] },
  store: ObjectStore,
): Promise<(Change & { via: Version[] })[]> {
  const moved = step.git.find(
    (change) => change.kind === "ref" && change.after.checkedOut && change.own.length > 0,
  );
  const top = moved && findRepository(root)?.top;
  if (moved?.kind !== "ref" || moved.uncertain || !top) return [];
  const range = moved.before.value ? `${moved.before.value}..${moved.after.value}` : `${moved.after.value}`;
  const args = [
    "log",
    "--format=",
    "--raw",
    "-z",
    "--no-abbrev",
    "--no-renames",
    "--diff-filter=A",
    range,
    "--",
  ];
  const added = (await readGit(args, { cwd: top }))?.matchAll(/:0+ (100\d+) 0+ (\w+) A\0([^\0]+)/g) ?? [];
  const scanned = new Set(step.changes.map(({ path }) => path));
  const passing = [...added]
    .map(([, mode = "", id = "", name = ""]) => ({
      mode: Number.parseInt(mode, 8),
      id,
      path: join(top, name),
    }))
    .filter(({ path }) => !scanned.has(path) && !inspect(path));
  const found: (Change & { via: Version[] })[] = [];
  for (const { mode, id, path } of passing.slice(0, MAX_FILES)) {
    const { ok, stdout } = await runGit(["cat-file", "blob", id], { cwd: top });
    if (ok) found.push({ path, before: ABSENT, after: ABSENT, via: [fileVersion(mode, store.put(stdout))] });
  }
  return found;
}
