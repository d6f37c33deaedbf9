// Undoes and redoes what commands did to git, one command at a time. Running it again after a crash finishes the job.
import { mkdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { messageOf } from "../../../base/errors.ts";
import { renamePatientlySync } from "../../../system/rename.ts";
import { isWithin } from "../../path-policy.ts";
import { inspect, isReal } from "../version.ts";
import { applyRestore } from "./apply-restore.ts";
import { type ChangeOf, type GitChange, reverse } from "./change.ts";
import { openGitStore } from "./git-store.ts";
import { moveGitFolder } from "./move-folder.ts";
import { type GitSkip, type Model, planRestore, REASONS } from "./plan-restore.ts";
import { fingerprintOf, readSnapshot } from "./snapshot.ts";

export type { GitSkip };

export interface GitMoves {
  /** In the order in which they were first made. Give these to the opposite direction. */
  done: GitChange[];
  skipped: GitSkip[];
}

export interface MoveOptions {
  /** Changes nothing, and says what would happen. */
  dryRun?: boolean;
  /** Also does what would be skipped with `canForce`. */
  force?: boolean;
}

/** Call it before files are moved, in both directions: a folder cannot be removed while a repository is in it. */
export async function moveGit(
  session: string,
  changes: readonly GitChange[],
  direction: "undo" | "redo",
  { dryRun = false, force = false }: MoveOptions = {},
): Promise<GitMoves> {
  const store = openGitStore(session);
  // Either way, the work is to put back each change's `before` side.
  const orient = (change: GitChange) => (direction === "undo" ? change : reverse(change));
  const queue = direction === "undo" ? changes.toReversed() : changes.map(reverse);
  const done: GitChange[] = [];
  const skipped: GitSkip[] = [];
  const models = new Map<string, Model | undefined>();
  /** In a dry run, where the folders that would have been put in place still are. The latest comes first. */
  const standIns: { path: string; actual: string }[] = [];

  function locate(folder: string): string {
    const standIn = standIns.find(({ path }) => isWithin(path, folder));
    return standIn ? join(standIn.actual, relative(standIn.path, folder)) : folder;
  }

  async function modelOf(folder: string): Promise<Model | undefined> {
    if (models.has(folder)) return models.get(folder);
    const path = locate(folder);
    const snapshot = inspect(join(path, "objects")) && isReal(path) ? await readSnapshot(path) : undefined;
    const model = snapshot && { ...snapshot, staged: new Map(), files: new Map() };
    models.set(folder, model);
    return model;
  }

  /** Notes that what was at `actual` is now at `path`. */
  function noteMove(path: string, actual: string): void {
    if (!dryRun) return models.clear();
    standIns.unshift({ path, actual: locate(actual) });
    for (const folder of models.keys()) if (isWithin(path, folder)) models.delete(folder);
    // A linked worktree came or went, which frees or takes its branch.
    const [, parent = "", name = ""] = /^(.*)[\\/]worktrees[\\/]([^\\/]+)$/.exec(path) ?? [];
    if (!inspect(actual)) models.get(parent)?.heads.delete(name);
  }

  async function swapFolder(change: ChangeOf<"folder">): Promise<void> {
    const { folder, before, after, unheld } = change;
    const [wanted, aside] = [store.pathOf(before.slot), store.pathOf(after.slot)];
    const current = fingerprintOf(locate(folder), await modelOf(folder));
    // After a crash between the two moves, what was there has been set aside already.
    const isAside = inspect(aside) !== undefined;
    if (before.fingerprint && !inspect(wanted)) {
      if (current === before.fingerprint) done.push(change);
      else skipped.push({ change, reason: REASONS.missing, canForce: false });
      return;
    }
    if (current && (isAside ? !unheld?.length : current !== after.fingerprint && !force)) {
      skipped.push({ change, reason: REASONS.changed, canForce: !isAside });
      return;
    }
    if (!isReal(dirname(folder))) throw new Error("a link has taken the place of its folder");
    if (!dryRun && current && !isAside) moveGitFolder(folder, aside, unheld);
    if (!dryRun && before.fingerprint) moveGitFolder(wanted, folder);
    if (dryRun) await modelOf(dirname(dirname(folder)));
    noteMove(folder, wanted);
    done.push(isAside ? change : { ...change, after: { ...after, fingerprint: current } });
  }

  function moveBack(change: ChangeOf<"move">): void {
    const { before, after } = change;
    const [isBack, isThere] = [before, after].map((path) => inspect(locate(path)) !== undefined);
    if (isBack === isThere || ![before, after].every((path) => isReal(dirname(path)))) {
      skipped.push({ change, reason: isThere ? REASONS.changed : REASONS.gone, canForce: false });
      return;
    }
    if (isThere && !dryRun) {
      mkdirSync(dirname(before), { recursive: true });
      renamePatientlySync(after, before);
    }
    if (isThere) noteMove(before, after);
    done.push(change);
  }

  async function restoreParts(folder: string, batch: GitChange[]): Promise<void> {
    const lost = batch.flatMap(({ kind, kept = [] }) => (kind === "objects" ? kept : []));
    if (lost.length > 0 && direction === "undo" && !dryRun && inspect(folder) && isReal(folder)) {
      store.restoreObjects(lost, folder);
      models.delete(folder);
    }
    const model = await modelOf(folder);
    if (!model)
      return void skipped.push(...batch.map((change) => ({ change, reason: REASONS.gone, canForce: false })));
    const tips = [...model.refs.values()];
    const options = { store, direction, force, remaining: queue };
    const plan = await planRestore(model, batch, options);
    if (!dryRun) await applyRestore(model, plan, tips, options);
    done.push(...plan.done);
    skipped.push(...plan.skipped);
  }

  for (let first; (first = queue[0]);) {
    const id = first.batch;
    const end = queue.findIndex(({ batch }) => batch !== id);
    const batch = queue.splice(0, end < 0 ? queue.length : end);
    try {
      if (first.kind === "folder") await swapFolder(first);
      else if (first.kind === "move") moveBack(first);
      else await restoreParts(first.folder, direction === "undo" ? batch.reverse() : batch);
    } catch (error) {
      models.clear();
      skipped.push(
        ...batch.map((change) => ({
          change,
          reason: messageOf(error),
          canForce: false,
          failed: true as const,
        })),
      );
    }
  }
  // A change without a sentence of its own goes unmentioned, unless nothing else in its batch would be mentioned.
  const mentioned = new Set(skipped.flatMap(({ change }) => (change.summary ? change.batch : [])));
  const shown = skipped.flatMap((skip) => {
    if (skip.change.summary) return skip;
    const isAlone = skip.change.kind === "index" && !mentioned.has(skip.change.batch);
    return isAlone ? { ...skip, change: { ...skip.change, summary: "Changed what is staged" } } : [];
  });
  const places = new Map(changes.map(({ id }, at) => [id, at]));
  const byAge = (a: GitChange, b: GitChange) => (places.get(a.id) ?? 0) - (places.get(b.id) ?? 0);
  return {
    done: done.map(orient).sort(byAge),
    skipped: shown
      .map((skip) => ({ ...skip, change: orient(skip.change) }))
      .sort((a, b) => byAge(a.change, b.change)),
  };
}
