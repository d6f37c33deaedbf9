// Takes what other sessions did to git during a command out of what was found after it.
import type { GitChange } from "./change.ts";

/** Which branch, index, stash or folder it changed. */
const targetOf = (change: GitChange) =>
  JSON.stringify([change.folder, change.kind, change.worktree, "name" in change && change.name]);

function sidesOf(change: GitChange): string {
  if (change.kind === "folder") return JSON.stringify([change.before.fingerprint, change.after.fingerprint]);
  return JSON.stringify("before" in change ? [change.before, change.after] : change.summary);
}

/** Where both changed the same thing, the two cannot be told apart, and so undo has to ask. */
export function withoutOthers(found: GitChange[], others: GitChange[]): GitChange[] {
  const [targets, whole] = [new Set<string>(), new Set<string>()];
  for (const other of others) {
    targets.add(targetOf(other));
    // Each session keeps its own copies of deleted objects, and may need them.
    if (other.kind !== "objects") whole.add(targetOf(other) + sidesOf(other));
  }
  const rest = found.filter((change) => !whole.has(targetOf(change) + sidesOf(change)));
  const shared = new Set(rest.filter((change) => targets.has(targetOf(change))).map(({ batch }) => batch));
  return rest.map((change) => (shared.has(change.batch) ? { ...change, uncertain: true } : change));
}
