// Turns and reverts, as the journal knows them once it has read a log.
import type { ReviewState } from "../../protocol/changes.ts";
import type { GitChange } from "./git/change.ts";
import { type Change, isFolderChange, type Version } from "./version.ts";

export interface Review {
  state: ReviewState;
  /** Present once single hunks were decided. */
  hunks?: ReviewState[];
  /** The agent's version without its reverted hunks. */
  remaining?: Version;
}

/** The net effect of one turn on one path. */
export interface TurnFile extends Change {
  source: "edit" | "command";
  review: Review;
  /** The versions between `before` and `after`, one of which a command may have committed. */
  via?: Version[];
  /**
   * Set when the user changed the agent's own lines between two of its steps. The two cannot be taken apart, so
   * `before` is the user's version, and this is the one from the start of the turn.
   */
  original?: Version;
  /** The paths whose content it took over. */
  movedFrom?: string[];
  /** Found after a crash, so it may hold anything that happened since. */
  recovered?: boolean;
}

export interface Turn {
  id: string;
  /** When its first step began, and its last. */
  startedAt: number;
  at: number;
  files: Map<string, TurnFile>;
  /** Changes that a later step of the turn took back, oldest first. A command may have committed one in between. */
  takenBack: TurnFile[];
  /** What its commands did to git, oldest first. */
  git: GitChange[];
  /** The ids of the git changes that were undone. */
  gitUndone: Set<string>;
  /** Nothing is left for `/undo`: the rest cannot be restored, or the user chose to leave it. */
  undone: boolean;
  /** It ended normally. */
  ended?: boolean;
  ranCommands: boolean;
  /** A command of the turn committed, reset or switched branches. Only format 1, which has no `git`, says so. */
  movedHead: boolean;
  commit?: string;
  /** Its auto-commit, while an undo has that removed. */
  removedCommit?: string;
}

/** One path's step in a revert. Redo takes the same step backwards. */
export interface Move {
  path: string;
  from: Version;
  to: Version;
  replaced?: Change["replaced"];
  reviews?: { from: Review; to: Review };
  /** Moves that share a unit are made together or not at all, as for a database and its sidecar files. */
  unit?: string;
}

export interface RevertPlan {
  id: string;
  /** Shared by the reverts that one `/redo` takes back together. */
  group: string;
  turnId: string;
  /** The session that asked for it. */
  by: string;
  at: number;
  wholeTurn: boolean;
  /** The user chose one file or one hunk, whose own Redo takes it back. */
  part?: "file" | "hunk";
  /** The part of the turn that the user chose to undo, which a retry keeps to. Absent for all of it. */
  scope?: "edits" | "certain";
  /** It leaves out something that another try could undo. */
  partial?: boolean;
  moves: Move[];
  /** The git changes that it takes back. Once it has settled, those that it did. */
  git?: GitChange[];
}

export interface Revert extends RevertPlan {
  /** `unfinished` after a crash, when each file is at one end of its move or the other. */
  state: "unfinished" | "undone" | "redone";
}

export interface History {
  /** Oldest first. */
  turns: Map<string, Turn>;
  reverts: Revert[];
  steps: Set<string>;
  /** The steps whose record was cut short and has not been written again. */
  tornSteps: Set<string>;
  /** Something in the log could not be read, so turns may be missing or incomplete. */
  damaged: boolean;
  /** When each turn began, oldest first, whether or not it changed anything. */
  begun: Map<string, number>;
  branch?: string;
  /** The files that the user did not want committed, and that were not committed since. */
  declined: Map<string, "files" | "commit">;
  /** For each file, the ids of the turns whose changes to it were auto-committed. */
  committed: Map<string, Set<string>>;
}

/** What is left of the agent's change. */
export function remainingOf(file: Pick<TurnFile, "before" | "after" | "review">): Version {
  return file.review.state === "reverted" ? file.before : (file.review.remaining ?? file.after);
}

export function isUndone(turn: Turn): boolean {
  const all = [...turn.files.values()];
  const files = all.filter((file) => !isFolderChange(file));
  const reverted = (files.length > 0 ? files : all).every((file) => file.review.state === "reverted");
  return turn.undone || (reverted && openGitChanges(turn).length === 0);
}

/** The turn's git changes that are not undone, oldest first. */
export function openGitChanges({ git, gitUndone }: Turn): GitChange[] {
  return git.filter(({ id }) => !gitUndone.has(id));
}
