import { appendFileSync, closeSync, openSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import type { ReviewState } from "../../protocol/changes.ts";
import type { GitChange } from "./git/change.ts";
import { applyBrokenLine, applyRecord, createHistory } from "./history.ts";
import { LOG_FORMAT, type LogRecord, relocate } from "./log-format.ts";
import { type ObjectStore, openObjectStore } from "./object-store.ts";
import { LOG_FILE, makePrivateFolder, PRIVATE_FILE } from "./storage.ts";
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

/** One session's append-only record of changes. Any process may append to it. */
export interface SessionLog {
  folder: string;
  store: ObjectStore;
  /** Up to date with the disk. */
  read(): History;
  append(record: LogRecord): void;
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

/** `formerRoots` are where the workspace has been before. Only format 1 needs them, since it does not say. */
export function openSessionLog(folder: string, root: string, formerRoots: string[] = []): SessionLog {
  const file = join(folder, LOG_FILE);
  const start = (inode?: number) => ({
    inode,
    offset: 0,
    format: undefined as { version: number; root: string } | undefined,
    history: createHistory(),
  });
  let known = start();

  function applyLine(line: string): void {
    try {
      const record = JSON.parse(line) as LogRecord;
      if (record.type === "format") known.format = record;
      if (known.format && known.format.version > LOG_FORMAT) known.history.damaged = true;
      else {
        relocate(record, known.format ? [known.format.root] : formerRoots, root);
        applyRecord(known.history, record);
      }
    } catch {
      applyBrokenLine(known.history, line);
    }
  }

  function read(): History {
    const stat = statSync(file, { throwIfNoEntry: false });
    // Another process may have pruned it.
    if (stat?.ino !== known.inode || (stat?.size ?? 0) < known.offset) known = start(stat?.ino);
    if (!stat || stat.size === known.offset) return known.history;
    const bytes = Buffer.alloc(stat.size - known.offset);
    const descriptor = openSync(file, "r");
    try {
      readSync(descriptor, bytes, 0, bytes.length, known.offset);
    } finally {
      closeSync(descriptor);
    }
    const whole = bytes.lastIndexOf("\n") + 1;
    for (const line of bytes.toString("utf8", 0, whole).split("\n")) if (line) applyLine(line);
    known.offset += whole;
    // It is read again next time, in case another process is still writing it.
    if (whole < bytes.length) applyBrokenLine(known.history, bytes.toString("utf8", whole));
    return known.history;
  }

  return {
    folder,
    store: openObjectStore(folder),
    read,
    append(record) {
      makePrivateFolder(folder);
      read();
      const isCurrent = known.format?.version === LOG_FORMAT && known.format.root === root;
      const records = isCurrent ? [record] : [{ type: "format", version: LOG_FORMAT, root }, record];
      // The first line break ends whatever a crash left unfinished.
      appendFileSync(file, `\n${records.map((each) => JSON.stringify(each)).join("\n")}\n`, {
        mode: PRIVATE_FILE,
        flush: record.type === "revert",
      });
    },
  };
}
