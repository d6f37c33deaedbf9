// Decides which of one command's changes to one repository can be taken back. It changes only its own model of the
// repository, so the same code says in advance what an undo would do.
import { join } from "node:path";
import { type Head, listCommits, type RefUpdate, STASH, type StashEntry } from "../../git/refs.ts";
import { readStaged, type Staged } from "../../git/staged.ts";
import { mergeBytes } from "../line-edits.ts";
import type { ChangeOf, GitChange, StoredFile } from "./change.ts";
import { loadEntries, storeEntries } from "./compare-files.ts";
import { notIn } from "./compare-refs.ts";
import type { GitStore } from "./git-store.ts";
import {
  commitOf,
  type FileContent,
  isCheckedOut,
  listRemoteTips,
  MAIN,
  readFileContent,
  type Snapshot,
} from "./snapshot.ts";

/** A repository as it will be once the changes that were planned so far are made. */
export interface Model extends Snapshot {
  staged: Map<string, Staged>;
  /** Undefined for a file that is to be deleted. */
  files: Map<string, FileContent | undefined>;
}

export interface GitSkip {
  change: GitChange;
  /** Completes "It stays, because …". */
  reason: string;
  /** The user may overrule it. Nothing is lost by that, since redo puts back what was there. */
  canForce: boolean;
  /** It was tried, and `reason` is the error. */
  failed?: true;
}

export interface RestorePlan {
  /** Each has what is really there now as its `after`. */
  done: GitChange[];
  skipped: GitSkip[];
  refs: RefUpdate[];
  heads: { worktree: string; from: Head; to: Head }[];
  stash?: { from: StashEntry[]; to: StashEntry[] };
  staged: Map<string, Staged>;
  files: Map<string, FileContent | undefined>;
}

export interface PlanOptions {
  store: GitStore;
  direction: "undo" | "redo";
  force: boolean;
  /** The changes that are taken back after these. */
  remaining: GitChange[];
}

export const REASONS = {
  pushed: "it was pushed",
  changed: "it was changed since",
  refMoved: "the branch or tag has moved since",
  headMoved: "something else is checked out now",
  checkedOut: "that branch is checked out now",
  targetMoved: "the branch that it would go back to has moved since",
  otherCommit: "another commit is checked out now",
  missing: "its copy is missing from the journal",
  gone: "the repository is gone or damaged",
};

type Reason = keyof typeof REASONS;

/** Plans to put back the `before` side of each change. */
export async function planRestore(
  model: Model,
  changes: GitChange[],
  options: PlanOptions,
): Promise<RestorePlan> {
  const plan: RestorePlan = {
    done: [],
    skipped: [],
    refs: [],
    heads: [],
    staged: new Map(),
    files: new Map(),
  };
  const { store, force } = options;
  const ofKind = <Kind extends GitChange["kind"]>(kind: Kind) =>
    changes.filter((change): change is ChangeOf<Kind> => change.kind === kind);
  const skip = (change: GitChange, reason: Reason, canForce = false) =>
    void plan.skipped.push({ change, reason: REASONS[reason], canForce });
  const readFile = (name: string) =>
    model.files.has(name) ? model.files.get(name) : readFileContent(join(model.folder, name));
  const writeFile = (name: string, content: FileContent | undefined) => {
    for (const { files } of [model, plan]) files.set(name, content);
  };
  const load = (file: StoredFile | undefined) => {
    const bytes = file && store.files.get(file.hash);
    return bytes && { bytes, mode: file.mode };
  };
  const isSame = (a?: FileContent, b?: FileContent) => (a && b ? a.bytes.equals(b.bytes) : a === b);

  async function isPushed({ own, after, pushed }: ChangeOf<"ref">, current?: string): Promise<boolean> {
    if (options.direction === "redo") return false;
    const remote = listRemoteTips(model.refs);
    if (pushed || remote.length === 0) return pushed === true;
    const later = current === after.value ? [] : await listCommits(model.git(), [current], [after.value]);
    const dropped = [...own, ...later];
    if (dropped.length === 0) return false;
    const unpushed = new Set(await listCommits(model.git(), dropped, remote));
    return dropped.some((id) => !unpushed.has(id));
  }

  async function planRefs(): Promise<void> {
    const movable: ChangeOf<"ref">[] = [];
    for (const change of ofKind("ref")) {
      const current = model.refs.get(change.name);
      // An undo that was cut short may have got this far, or further.
      const isBack = [change, ...options.remaining].some(
        (other) =>
          other.kind === "ref" &&
          other.folder === change.folder &&
          other.name === change.name &&
          other.before.value === current,
      );
      if (current !== change.after.value && isBack) plan.done.push(change);
      else if (await isPushed(change, current)) skip(change, "pushed");
      else if (current !== change.after.value && !force) skip(change, "refMoved", true);
      else movable.push({ ...change, after: { ...change.after, value: current } });
    }
    const valueAfter = (name: string) => {
      const moved = movable.find((change) => change.name === name);
      return moved ? moved.before.value : model.refs.get(name);
    };
    for (const change of ofKind("head")) {
      const { worktree = MAIN, before, after } = change;
      const head = model.heads.get(worktree);
      const current = { ref: head?.ref, commit: commitOf(model, worktree) };
      const isAt = ({ ref, commit }: Head) => current.ref === ref && current.commit === commit;
      if (!head) skip(change, "gone");
      else if (before.ref ? current.ref === before.ref : isAt(before)) plan.done.push(change);
      else if (before.ref && valueAfter(before.ref) !== before.commit) skip(change, "targetMoved");
      else if (!isAt(after) && !force) skip(change, "headMoved", true);
      else {
        plan.heads.push({ worktree, from: current, to: before });
        plan.done.push({ ...change, after: current });
        model.heads.set(worktree, before);
      }
    }
    for (const change of movable) {
      const { name, before, after } = change;
      if (isCheckedOut(model, name) && !before.checkedOut) {
        skip(
          change,
          "checkedOut",
          plan.skipped.some(({ change: { kind }, canForce }) => kind === "head" && canForce),
        );
        continue;
      }
      plan.refs.push({ name, from: after.value, to: before.value });
      plan.done.push(change);
      if (before.value) model.refs.set(name, before.value);
      else model.refs.delete(name);
    }
  }

  /** Entries that were stashed since stay on top. */
  function planStash(change: ChangeOf<"stash">): void {
    const kept = notIn(model.stash, notIn(change.after, change.before));
    const restored = notIn(change.before, notIn(change.after, model.stash));
    const to = [...notIn(kept, restored), ...restored];
    plan.stash = { from: model.stash, to };
    plan.done.push(change);
    model.stash = to;
    if (to[0]) model.refs.set(STASH, to[0].id);
    else model.refs.delete(STASH);
  }

  /** Path by path, so that what the user has staged since stays. */
  async function planIndex(change: ChangeOf<"index">): Promise<void> {
    const { worktree = MAIN, before, after } = change;
    const [to, from] = [loadEntries(store, before.entries), loadEntries(store, after.entries)];
    if (!to || !from) return skip(change, "missing");
    const staged = model.staged.get(worktree) ?? (await readStaged(model.git(worktree), model.folder));
    model.staged.set(worktree, staged);
    const current = new Map([...to.keys()].map((name) => [name, staged.get(name) ?? ""]));
    const writes = [...to].filter(([name]) => force || current.get(name) === from.get(name));
    const stuck = [...to].some(([name, lines]) => ![lines, from.get(name)].includes(current.get(name)));
    if (stuck && !force)
      skip({ ...change, summary: change.summary ?? "Changed what is staged" }, "changed", true);
    if (writes.length === 0 && stuck) return;
    for (const [name, lines] of writes) staged.set(name, lines);
    plan.staged.set(worktree, new Map(writes));
    plan.done.push(
      force ? { ...change, after: { ...after, entries: storeEntries(store, current) } } : change,
    );
  }

  /** All of its files or none, since git cannot continue from half of them. */
  function planOperation(change: ChangeOf<"operation">): void {
    const { before, after } = change;
    const names = Object.keys({ ...before.files, ...after.files });
    const isAt = ({ files }: typeof before) =>
      names.every((name) => isSame(readFile(name), load(files[name])));
    if (Object.values(before.files).some((file) => !load(file))) return skip(change, "missing");
    if (!isAt(after) && !isAt(before)) return skip(change, "changed");
    for (const name of names) writeFile(name, load(before.files[name]));
    plan.done.push(change);
  }

  function planFile(change: ChangeOf<"file">): void {
    const { name } = change;
    const [to, from, current] = [load(change.before[name]), load(change.after[name]), readFile(name)];
    if (change.before[name] && !to) return skip(change, "missing");
    if (isSame(current, from) || isSame(current, to)) writeFile(name, to);
    else {
      const bytes = to && from && current && mergeBytes(from.bytes, to.bytes, current.bytes);
      if (!bytes) return skip(change, "changed");
      writeFile(name, { ...current, bytes });
    }
    plan.done.push(change);
  }

  const commits = new Map([...model.heads.keys()].map((worktree) => [worktree, commitOf(model, worktree)]));
  /** When a branch is forced back, its index and operation belong to a later commit than the one recorded. */
  const asFound = <Change extends ChangeOf<"index" | "operation">>(change: Change): Change => ({
    ...change,
    after: { ...change.after, commit: commits.get(change.worktree ?? MAIN) },
  });
  await planRefs();
  for (const change of changes) {
    if (change.kind === "stash") planStash(change);
    else if (change.kind === "file") planFile(change);
    else if (change.kind === "push") skip(change, "pushed");
    else if (change.kind === "objects" || change.kind === "reflog") plan.done.push(change);
    else if (change.kind !== "index" && change.kind !== "operation") continue;
    else if (!model.heads.has(change.worktree ?? MAIN)) skip(change, "gone");
    else if (commitOf(model, change.worktree) !== change.before.commit) skip(change, "otherCommit");
    else if (change.kind === "index") await planIndex(asFound(change));
    else planOperation(asFound(change));
  }
  return plan;
}
