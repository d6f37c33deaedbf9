// Puts versions back on the disk.
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { explainWriteError, writeAtomic } from "../../system/atomic-write.ts";
import { renamePatientlySync } from "../../system/rename.ts";
import { codeOf } from "../../base/errors.ts";
import { mergeVersions, type Obstacle } from "./merge.ts";
import type { ObjectStore } from "./object-store.ts";
import { createPacer } from "./pacer.ts";
import type { Move } from "./session-log.ts";
import { isFolderChange, isReal, isSame, readVersion, type Version } from "./version.ts";

/** A path that was left alone. */
export interface Skip {
  path: string;
  /** `tangled` was undone in part. `moved` holds what belongs in a file that was itself left alone. */
  reason: Obstacle | "tangled" | "moved" | { error: string };
  /** The stored file that holds what could not be put back. */
  copy?: string;
}

export interface MoveResults {
  /** The paths that changed on the disk, with what they held before and hold now. */
  done: Move[];
  skipped: Skip[];
  /** Folders that were left as they are, mostly because they still hold something. Nobody needs to be told. */
  stayed: string[];
}

export function skipOf(
  store: ObjectStore,
  { path, to }: Pick<Move, "path" | "to">,
  reason: Skip["reason"],
): Skip {
  return { path, reason, ...(to.kind === "file" && reason !== "missing" && { copy: store.pathOf(to.hash) }) };
}

/**
 * Takes each path from `from` to `to`. A file is read again just before it is written and later changes are
 * merged, so running the same moves again after a crash finishes them.
 */
export async function applyMoves(store: ObjectStore, moves: Move[]): Promise<MoveResults> {
  const results: MoveResults = { done: [], skipped: [], stayed: [] };
  const outerFirst = moves.toSorted((a, b) => a.path.length - b.path.length);
  const isRemoval = ({ to }: Move) => to.kind === "absent";
  const ordered = [
    ...outerFirst.filter(isRemoval).reverse(),
    ...outerFirst.filter((move) => !isRemoval(move)),
  ];
  const pacer = createPacer();
  for (const move of ordered) {
    if (pacer.due()) await pacer.pause();
    const { path, from, to } = move;
    if (isSame(from, to)) continue;
    const current = readVersion(store, path);
    // A change of kind removes and then creates, and a crash may have come in between.
    const halfway = current.kind === "absent" && from.kind !== to.kind;
    const target = mergeVersions(store, halfway ? current : from, to, current);
    let reason: Skip["reason"] | undefined;
    if (typeof target === "string") reason = target;
    else if (!isSame(target, current)) {
      reason = await write(store, move, current, target);
      if (!reason) results.done.push({ path, from: current, to: target });
    }
    if (reason && isFolderChange({ path, before: from, after: to })) results.stayed.push(path);
    else if (reason) results.skipped.push(skipOf(store, move, reason));
  }
  // Last, since a folder's mode may forbid writing in it.
  for (const { path, to } of results.done.toReversed()) {
    if (to.kind === "folder") await fs.promises.chmod(path, to.mode).catch(() => results.stayed.push(path));
  }
  return results;
}

async function write(
  store: ObjectStore,
  { path, replaced }: Move,
  current: Version,
  target: Version,
): Promise<Skip["reason"] | undefined> {
  const bytes = target.kind === "file" ? store.get(target.hash) : undefined;
  if (target.kind === "file" && !bytes) return "missing";
  // A folder on the way was replaced by a link, which may lead anywhere.
  if (!isReal(dirname(path))) return "conflict";
  try {
    if (current.kind === "folder" && target.kind !== "folder") fs.rmdirSync(path);
    else if (current.kind !== "absent" && current.kind !== target.kind) fs.unlinkSync(path);
    const detach =
      replaced && current.kind === "file" && target.kind === "file" && fs.statSync(path).nlink > 1;
    const beside = join(dirname(path), `.stemcode-${randomBytes(6).toString("hex")}.tmp`);
    if (target.kind === "file" && bytes)
      await writeAtomic(detach ? beside : path, bytes, { mode: target.mode });
    if (target.kind === "folder") fs.mkdirSync(path, { recursive: true, mode: target.mode | 0o700 });
    if (target.kind === "link") fs.symlinkSync(target.target, beside);
    if (target.kind === "link" || detach) renamePatientlySync(beside, path);
    return undefined;
  } catch (error) {
    return codeOf(error) === "ENOTEMPTY" ? "conflict" : { error: explainWriteError(path, error).message };
  }
}
