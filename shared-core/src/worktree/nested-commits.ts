// An apply brings the files of a submodule or nested repository, but never its commits.
import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import { listEntries } from "../system/list-entries.ts";
import { openRepository } from "../workspace/git/repository.ts";

function isWrittenSince(path: string, since: number): boolean {
  const stat = statSync(path, { throwIfNoEntry: false });
  return stat?.isDirectory()
    ? listEntries(path).some(
        (entry) => !entry.isSymbolicLink() && isWrittenSince(join(path, entry.name), since),
      )
    : (stat?.ctimeMs ?? 0) > since;
}

/** Whether a branch, the stash or HEAD has moved in a repository below `top` that holds one of these files. */
export function hasNestedCommits(top: string, names: Iterable<string>, since: number): boolean {
  const folders = new Set([...names].map((name) => dirname(name)));
  for (const folder of folders) folders.add(dirname(folder));
  folders.delete(".");
  return [...folders].some((folder) => {
    const gitDir = openRepository(join(top, folder))?.gitDir;
    const places = ["HEAD", "refs/heads", "refs/stash", "reftable"];
    return gitDir !== undefined && places.some((place) => isWrittenSince(join(gitDir, place), since));
  });
}
