// The records of a journal's log, as they are stored. A log is format 1 up to its first `format` record.
import { isAbsolute, join, relative } from "node:path";
import { isWithin } from "../path-policy.ts";
import { type GitChange, mapGitPaths } from "./git/change.ts";
import type { RevertPlan, Review, TurnFile } from "./turns.ts";

export const LOG_FORMAT = 2;

export interface StepFile extends TurnFile {
  /** `via` holds only what this step adds to the file's earlier list. Format 1 repeated the list in each step. */
  extendsVia?: boolean;
}

export type LogRecord =
  /** The records that follow have this format, and were written while the workspace was at `root`. */
  | { type: "format"; version: number; root: string }
  /** A turn began, which may go on to change nothing. */
  | { type: "turn"; turnId: string; at: number }
  | {
      type: "step";
      id: string;
      turnId: string;
      at: number;
      files: StepFile[];
      git?: GitChange[];
      scanned: boolean;
      movedHead: boolean;
    }
  /** The turn ended normally. */
  | { type: "ended"; turnId: string }
  | { type: "keep"; turnId: string; reviews: [path: string, review: Review][] }
  /** Written before the first file is touched. */
  | { type: "revert"; plan: RevertPlan }
  | { type: "redo"; id: string }
  | {
      type: "settled";
      id: string;
      state: "undone" | "redone";
      /** The paths, and the ids of git changes, that were left as they were. */
      skipped: string[];
      /** The git changes that were made, with what taking them back needs. */
      git?: GitChange[];
      /** Something is left that another try could undo, so the turn does not count as undone. */
      partial?: boolean;
      /** For a redo, the reviews of files whose other hunks were decided after the revert. */
      reviews?: [path: string, review: Review][];
    }
  /** Auto-commit was announced for this branch. */
  | { type: "branch"; branch: string }
  /** The user left these files out of a commit, or said no to a whole commit of them. */
  | { type: "declined"; paths: string[]; what: "files" | "commit" }
  /** Format 1 has no `paths`. */
  | { type: "commit"; turnIds: string[]; commit: string; paths?: string[] };

/** Rewrites a record's paths for a workspace that has moved from one of `formerRoots` to `root`. */
export function relocate(record: LogRecord, formerRoots: string[], root: string): void {
  if (formerRoots.every((former) => former === root)) return;
  const moved = (path: string) => {
    const former = formerRoots.find((folder) => isWithin(folder, path));
    return former === undefined ? path : join(root, relative(former, path));
  };
  if (record.type === "step") {
    for (const change of record.files) change.path = moved(change.path);
    for (const file of record.files) file.movedFrom &&= file.movedFrom.map(moved);
    for (const file of record.files) file.copiedFrom &&= file.copiedFrom.map(moved);
  }
  if (record.type === "declined" || record.type === "commit") record.paths &&= record.paths.map(moved);
  const holder = record.type === "revert" ? record.plan : record;
  if ("git" in holder) holder.git &&= holder.git.map((change) => mapGitPaths(change, moved));
  if ("reviews" in record) for (const review of record.reviews ?? []) review[0] = moved(review[0]);
  if (record.type === "revert") for (const move of record.plan.moves) move.path = moved(move.path);
  if (record.type === "settled") {
    record.skipped = record.skipped.map((name) => (isAbsolute(name) ? moved(name) : name));
  }
}
