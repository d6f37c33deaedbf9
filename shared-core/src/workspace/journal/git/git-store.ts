// What one session keeps of git: whole git folders, and the objects that undo and redo need. They lie outside the
// repository, so no garbage collection takes them, and no ref is needed that `git log --all` or a push would see.
import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { listIds } from "../../git/batch.ts";
import { isObjectId, listRevisions, splitLines } from "../../git/refs.ts";
import { demandGit, type GitOptions, inGitFolder, runGit } from "../../git/run-git.ts";
import { type ObjectStore, openObjectStore } from "../object-store.ts";
import { childrenOf, makePrivateFolder } from "../storage.ts";
import { EMPTY_LISTING, findObjectsNotIn, linkOrCopy, listGitFolder } from "./mirror.ts";

export interface GitStore {
  /** For small files, such as a repository's settings. */
  files: ObjectStore;
  /** The path of a slot. Nothing need be there yet. */
  pathOf(slot: string): string;
  /** Keeps these files of a git folder, and gives their slot. */
  keepFiles(folder: string, names: string[]): string;
  /** Packs the objects that `wanted` reach and `safe` do not. Gives their slot, unless there are none. */
  keepObjects(
    sources: [string, ...string[]],
    wanted: string[],
    safe: Iterable<string>,
  ): Promise<string | undefined>;
  /** Adds the slots' objects to a git folder. */
  restoreObjects(slots: Iterable<string>, folder: string): void;
}

export function openGitStore(session: string): GitStore {
  function pathOf(slot: string): string {
    makePrivateFolder(join(session, "git"));
    return join(session, "git", slot);
  }

  return {
    files: openObjectStore(session, { flush: true }),
    pathOf,
    keepFiles(folder, names) {
      const slot = randomUUID();
      const path = pathOf(slot);
      for (const name of names) linkOrCopy(join(folder, name), join(path, name));
      return slot;
    },
    async keepObjects(sources, wanted, safe) {
      const reachable = new Set(safe);
      const endangered = wanted.filter((id) => isObjectId(id) && !reachable.has(id));
      if (endangered.length === 0) return undefined;
      const git = inGitFolder(
        sources[0],
        sources.map((folder) => join(folder, "objects")),
      );
      const present = await findPresent(git, [...endangered, ...reachable]);
      const has = (id: string) => present.has(id);
      const slot = randomUUID();
      const objects = join(pathOf(slot), "objects");
      mkdirSync(join(objects, "pack"), { recursive: true });
      // A partial clone lacks objects by design.
      const args = ["pack-objects", "--revs", "--non-empty", "--quiet", "--missing=allow-any"];
      await demandGit([...args, join(objects, "pack", "pack")], {
        ...git,
        env: { ...git.env, GIT_OBJECT_DIRECTORY: objects },
        input: listRevisions(endangered.filter(has), [...reachable].filter(has)),
      });
      if (childrenOf(join(objects, "pack")).length > 0) return slot;
      rmSync(pathOf(slot), { recursive: true });
      return undefined;
    },
    restoreObjects(slots, folder) {
      for (const path of [...new Set(slots)].map(pathOf)) {
        // Git looks for a pack once it sees the pack's index, so `.idx` comes after `.pack`.
        for (const name of findObjectsNotIn(listGitFolder(path), EMPTY_LISTING).sort().reverse())
          linkOrCopy(join(path, name), join(folder, name));
      }
    },
  };
}

async function findPresent(git: GitOptions, ids: string[]): Promise<Set<string>> {
  const input = listIds(ids.filter(isObjectId));
  const output = await demandGit(["cat-file", "--batch-check=%(objectname)", "--buffer"], { ...git, input });
  return new Set(splitLines(output.toString()).filter(isObjectId));
}

/** Whether the repository has these objects and everything that they reach. */
export async function isComplete(git: GitOptions, ids: string[], safe: Iterable<string>): Promise<boolean> {
  const args = ["rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin"];
  const reachable = new Set(safe);
  const others = ids.filter((id) => !reachable.has(id));
  return others.length === 0 || (await runGit(args, { ...git, input: listRevisions(others, reachable) })).ok;
}
