import type { Executor } from "./executor.ts";

/** Where a body works. A switch tells this to the user and the model. */
export interface Whereabouts {
  root: string;
  /** Absent outside git, and before the first commit. */
  commit?: string;
  branch?: string;
  /** How many files have uncommitted changes. */
  dirtyFiles: number;
  /** The `origin` remote without its credentials, which a cloud body can clone. */
  repository?: string;
}

/** A patch in base64 and its history must fit in one request. Sizes are in bytes. */
export const HANDOVER_LIMITS = { patch: 20 * 2 ** 20, contents: 64 * 2 ** 20, files: 10_000, stamps: 200 };

/** Git's modes for a file, an executable file and a link. */
export const MODES = ["100644", "100755", "120000"] as const;

/** Which earlier versions a file includes, so that the two sides can find the last one that they shared. */
export interface FileHistory {
  name: string;
  /** Oldest first. The last is this version's own. */
  stamps: string[];
  /** The file as it is now, unless there is none. */
  blob?: { mode: (typeof MODES)[number]; id: string };
}

/** One body's changes on their way to the next. */
export interface Handover {
  /** The commit that the patch applies to. */
  base?: string;
  /** From `git diff --binary`, in base64, since a patch need not be UTF-8. Empty if nothing changed. */
  patch: string;
  /** For each file that is in the patch, or was in an earlier one. Without it, merges start from `base`. */
  history?: FileHistory[];
  /** A sentence for each change that stays behind. */
  leftOut: string[];
}

export interface Adoption {
  status: "applied" | "declined" | "failed";
  /** For the user and the model: which files changed, and which could not. */
  message: string;
}

/** An executor that a server's session can move into and out of. */
export interface Body extends Executor {
  /** The session has moved here: approvals and seen files are forgotten. */
  enter(signal: AbortSignal): Promise<Whereabouts>;
  exportChanges(signal: AbortSignal): Promise<Handover>;
  /** Asks the user, then applies another body's changes as the turn `turnId`, which `/undo` takes back. */
  importChanges(turnId: string, handover: Handover, from: string, signal: AbortSignal): Promise<Adoption>;
}
