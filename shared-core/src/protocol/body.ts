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

/** One body's changes on their way to the next. */
export interface Handover {
  /** The commit that the patch applies to. */
  base?: string;
  /** From `git diff --binary`, in base64, since a patch need not be UTF-8. Empty if nothing changed. */
  patch: string;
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
