// The agent's changes, as schemas and their types. Use `import type`: see `executor.ts`.
import * as z from "zod";
import { id } from "./content.ts";

const reviewState = z.enum(["pending", "kept", "reverted"]);
export type ReviewState = z.infer<typeof reviewState>;

const changedFile = z.object({
  /** Absolute. */
  path: z.string(),
  status: z.enum(["added", "modified", "deleted"]),
  added: z.number(),
  removed: z.number(),
  binary: z.boolean(),
  /** Whether StemCode has committed this change. Absent outside a git repository. */
  committed: z.boolean().optional(),
  /** `command` changes were found by a scan, which cannot tell them from the user's own saves meanwhile. */
  source: z.enum(["edit", "command"]),
  /** Someone else may have made the change. Reverting it takes the user's answer: see `ChangeDecision`. */
  uncertain: z.boolean().optional(),
  /** `pending` while any hunk is undecided. */
  state: reviewState,
});
/** One file that a turn changed. */
export type ChangedFile = z.infer<typeof changedFile>;

export const turnChanges = z.object({
  turnId: z.string(),
  undone: z.boolean(),
  files: z.array(changedFile),
  /** What it did to git, in plain sentences. */
  git: z.array(z.string()).optional(),
});
/** What one turn did to the workspace. */
export type TurnChanges = z.infer<typeof turnChanges>;

const hunk = z.object({
  id: z.string(),
  oldStart: z.number(),
  newStart: z.number(),
  /** Each begins with a space, `-` or `+`, and has no line ending. */
  lines: z.array(z.string()),
  state: reviewState,
  /** Where its first changed line is in the file as it is now; absent once later edits replaced it. */
  currentLine: z.number().optional(),
});
/** A run of changed lines with its context, numbered from 1 as in a unified diff. */
export type Hunk = z.infer<typeof hunk>;

export const fileChangeDetail = z.object({
  oldText: z.string().optional(),
  newText: z.string().optional(),
  hunks: z.array(hunk),
});
/** One file before and after a turn. The texts are absent for a binary or very large file. */
export type FileChangeDetail = z.infer<typeof fileChangeDetail>;

const onConflict = z.enum(["overwrite", "copy", "leave"]);
/** For a file that was changed since: revert it anyway, save its earlier version beside it, or leave it. */
export type OnConflict = z.infer<typeof onConflict>;

/** The user's answers to what a revert asks. Without one, the files in question are left alone. */
export const revertAnswers = z.object({
  uncertain: z.enum(["revert", "leave"]).optional(),
  onConflict: onConflict.optional(),
});

export const changeDecision = z.object({
  turnId: id,
  path: z.string().optional(),
  hunkId: z.string().optional(),
  decision: z.enum(["keep", "revert"]),
  ...revertAnswers.shape,
});
/** Keeps or reverts a hunk; without `hunkId` a whole file; without `path` every file of the turn. */
export type ChangeDecision = z.infer<typeof changeDecision>;
