// Carries out a plan to take back one command's changes to one repository.
import { rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { StemError } from "../../../base/errors.ts";
import { writeAtomic } from "../../../system/atomic-write.ts";
import { updateRefs, writeHead, writeStash } from "../../git/refs.ts";
import { writeStaged } from "../../git/staged.ts";
import { inspect, isReal } from "../version.ts";
import { type ChangeOf, reverse } from "./change.ts";
import { classify } from "./folder-parts.ts";
import { type GitStore, isComplete } from "./git-store.ts";
import { listEndangered, listMentioned, listStagedBlobs, listTips } from "./needed-objects.ts";
import { type Model, type PlanOptions, REASONS, type RestorePlan } from "./plan-restore.ts";
import { type FileContent, prefixOf, readFileContent } from "./snapshot.ts";

/** `tips` are the values of the repository's refs before the plan. Throws with the reason when it cannot be done. */
export async function applyRestore(
  model: Model,
  plan: RestorePlan,
  tips: string[],
  { store, direction }: PlanOptions,
): Promise<void> {
  const { folder } = model;
  const git = model.git();
  // Found now, since nothing can be taken back once the refs have moved.
  for (const worktree of plan.staged.keys()) {
    if (inspect(join(folder, prefixOf(worktree), "index.lock")))
      throw new StemError("refused", "another git command is running, or left its index.lock behind");
  }
  const needed = plan.done.flatMap((change) => [...listTips(change), ...listStagedBlobs(change, store)]);
  const mentioned = plan.done.flatMap((change) => listMentioned(change, store));
  if (!(await isComplete(git, [...needed, ...mentioned], tips))) {
    store.restoreObjects(
      plan.done.flatMap(({ kept = [] }) => kept),
      folder,
    );
    if (!(await isComplete(git, needed, tips))) throw new StemError("storage", REASONS.missing);
  }
  const left = await listEndangered(plan.done.map(reverse), model, store);
  const slot = await store.keepObjects([folder], left, model.refs.values());
  if (slot) plan.done = plan.done.map((change) => ({ ...change, kept: [...(change.kept ?? []), slot] }));

  const reason = `stemcode: ${direction}`;
  await updateRefs(git, plan.refs, reason);
  for (const { worktree, from, to } of plan.heads) await writeHead(model.git(worktree), from, to, reason);
  if (plan.stash) await writeStash(git, plan.stash.from, plan.stash.to);
  for (const [name, content] of plan.files) await writeFile(folder, name, content);
  for (const [worktree, entries] of plan.staged) await writeStaged(model.git(worktree), entries);
  for (const change of direction === "undo" ? plan.done : []) {
    if (change.kind === "reflog") await restoreReflog(model, change, store);
  }
}

async function writeFile(folder: string, name: string, content: FileContent | undefined): Promise<void> {
  const path = join(folder, name);
  if (!isReal(dirname(path)))
    throw new StemError("refused", `a link has taken the place of the folder of ${name}`);
  if (!content || !isReal(path)) rmSync(path, { force: true });
  if (content) return writeAtomic(path, content.bytes, { mode: content.mode });
  try {
    // Git takes an empty `rebase-merge` for a rebase in progress.
    if (/(^|\/)(rebase-\w+|sequencer)\//.test(name)) rmdirSync(dirname(path));
  } catch {
    // It goes with its last file.
  }
}

/** The lost entries go in front of those that were added since. */
async function restoreReflog(
  model: Model,
  { name, before, after }: ChangeOf<"reflog">,
  store: GitStore,
): Promise<void> {
  const ref = classify(name).local.slice("logs/".length);
  const [old, left = Buffer.alloc(0)] = [before[name], after[name]].map(
    (file) => file && store.files.get(file.hash),
  );
  const current = readFileContent(join(model.folder, name))?.bytes ?? Buffer.alloc(0);
  const startsWith = (start: Buffer) => current.subarray(0, start.length).equals(start);
  if (!old || startsWith(old) || (ref !== "HEAD" && !model.refs.has(ref))) return;
  const bytes = Buffer.concat([old, current.subarray(startsWith(left) ? left.length : 0)]);
  await writeFile(model.folder, name, { bytes, mode: before[name]?.mode ?? 0o644 });
}
