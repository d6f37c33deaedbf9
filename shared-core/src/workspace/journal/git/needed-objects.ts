// Which objects a repository must have for the earlier side of some changes to be put back.
import { isObjectId } from "../../git/refs.ts";
import { listBlobs, listUncommitted } from "../../git/staged.ts";
import type { StoredFiles } from "./change.ts";
import { loadEntries } from "./compare-files.ts";
import { type Found, notIn } from "./compare-refs.ts";
import type { GitStore } from "./git-store.ts";
import type { Snapshot } from "./snapshot.ts";

/** The commits and tags that the earlier side points to. */
export function listTips(change: Found): string[] {
  if (change.kind === "stash") return notIn(change.before, change.after).map(({ id }) => id);
  if (change.kind === "ref") return [change.before.value].filter(isObjectId);
  return change.kind === "head" ? [change.before.commit].filter(isObjectId) : [];
}

/** The contents that the earlier side has staged. */
export function listStagedBlobs(change: Found, store: GitStore): string[] {
  const entries = change.kind === "index" ? loadEntries(store, change.before.entries) : undefined;
  return [...(entries?.values() ?? [])].flatMap(listBlobs);
}

/** What the earlier side's reflogs and operation mention. Git may have pruned some of these long ago. */
export function listMentioned(change: Found, store: GitStore): string[] {
  const files: StoredFiles =
    change.kind === "reflog" ? change.before : change.kind === "operation" ? change.before.files : {};
  return Object.values(files).flatMap(
    ({ hash }) =>
      store.files
        .get(hash)
        ?.toString("latin1")
        .match(/\b[0-9a-f]{40}([0-9a-f]{24})?\b/g) ?? [],
  );
}

/** All that garbage collection could take once the earlier side, which `snapshot` still shows, has been left. */
export async function listEndangered(
  changes: Found[],
  snapshot: Snapshot,
  store: GitStore,
): Promise<string[]> {
  const ids = changes.flatMap((change) => [...listTips(change), ...listMentioned(change, store)]);
  for (const change of changes) {
    if (change.kind !== "index") continue;
    const blobs = listStagedBlobs(change, store);
    const { commit } = change.before;
    const uncommitted =
      commit &&
      blobs.length > 0 &&
      (await listUncommitted(snapshot.git(change.worktree), commit).catch(() => undefined));
    const conflicted = [...(loadEntries(store, change.before.entries)?.values() ?? [])].filter((lines) =>
      /^M/i.test(lines),
    );
    for (const id of [
      ...blobs.filter((blob) => !uncommitted || uncommitted.has(blob)),
      ...conflicted.flatMap(listBlobs),
    ])
      ids.push(id);
  }
  return ids;
}
