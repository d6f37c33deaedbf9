// What a command did to a repository, as the journal's log stores it.
import type { Head, StashEntry } from "../../git/refs.ts";

interface Sides<Kind extends string, Side> {
  kind: Kind;
  before: Side;
  after: Side;
}

export interface RefSide {
  /** Absent when the ref does not exist. */
  value?: string;
  checkedOut: boolean;
}

/** A small file in a git folder, with its content in the session's object store. */
export interface StoredFile {
  hash: string;
  mode: number;
}

/** Files by their names within the git folder. One that does not exist is left out. */
export type StoredFiles = Record<string, StoredFile>;

/** A whole git folder, or a `.git` file that points to one. */
export interface FolderSide {
  /** Its name in the session's git store, where it lies while the other side is in place. */
  slot: string;
  /** Changes with any branch, tag, stash or checkout. Absent when there is no such folder on this side. */
  fingerprint?: string;
}

export type GitPart =
  /** `own` are the oldest commits that it added and that did not come from a remote. */
  | (Sides<"ref", RefSide> & { name: string; own: string[]; pushed?: true })
  | Sides<"head", Head>
  | Sides<"stash", StashEntry[]>
  /** `entries` is the hash of the changed paths' entries, as JSON. They only make sense on that `commit`. */
  | Sides<"index", { commit?: string; entries: string }>
  /** The state of a merge, rebase, cherry-pick, revert or bisection. */
  | Sides<"operation", { commit?: string; files: StoredFiles }>
  /** Settings, hooks and the like. */
  | (Sides<"file", StoredFiles> & { name: string })
  /** A reflog that lost entries. */
  | (Sides<"reflog", StoredFiles> & { name: string })
  /** Files of objects that were deleted. They are in `kept`. */
  | { kind: "objects" }
  /** Recorded only so that undo can say that it stays. */
  | { kind: "push" }
  /** `unheld` are the files that have no copy, and so stay where they are. */
  | (Sides<"folder", FolderSide> & { unheld?: string[] })
  /** The folder was at `before`. */
  | Sides<"move", string>;

export type GitChange = GitPart & {
  id: string;
  /** The git folder, such as `/project/.git`. */
  folder: string;
  /** The name of the linked worktree whose HEAD, index or operation this is. */
  worktree?: string;
  /** Shared by the changes that one command made to one repository, which are undone together. */
  batch: string;
  /** A sentence for the user. Absent when another change of the batch says it all. */
  summary?: string;
  /** Nothing in the command line accounts for it, so someone else may have done it meanwhile. */
  uncertain?: true;
  /** The auto-commit that this is, as the turns in it name it. */
  autoCommit?: string;
  /** Folders in the session's git store with the objects that either side needs. */
  kept?: string[];
};

export type ChangeOf<Kind extends GitChange["kind"]> = Extract<GitChange, { kind: Kind }>;

/** What the changes did, in plain sentences without Markdown. */
export function describeGitChanges(changes: readonly GitChange[]): string[] {
  const sentences = changes.flatMap(({ summary, uncertain }) =>
    summary ? `${summary}${uncertain ? " (possibly not by the agent)" : ""}` : [],
  );
  return sentences.filter((sentence, at) => sentence !== sentences[at - 1]);
}

/** For changes that were found at a time when anybody could have made them. */
export function doubtGitChanges(changes: GitChange[]): GitChange[] {
  return changes.map((change) => ({ ...change, uncertain: true }));
}

/** The same change with each of its paths replaced, for a workspace that was renamed. */
export function mapGitPaths(change: GitChange, map: (path: string) => string): GitChange {
  const folder = map(change.folder);
  return change.kind === "move"
    ? { ...change, folder, before: map(change.before), after: map(change.after) }
    : { ...change, folder };
}

/** The change with its sides exchanged. */
export function reverse<Change extends GitChange>(change: Change): Change {
  return "before" in change ? { ...change, before: change.after, after: change.before } : change;
}
