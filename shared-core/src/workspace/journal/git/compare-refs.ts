// Finds what a command did to a repository's branches, tags, HEAD and stash.
import { join } from "node:path";
import { listNames } from "../../../base/list-names.ts";
import { readSmallFile } from "../../../system/look-up.ts";
import { isObjectId, listCommits, shortenRef, STASH, type StashEntry } from "../../git/refs.ts";
import { inGitFolder, readGit } from "../../git/run-git.ts";
import type { GitChange, GitPart } from "./change.ts";
import { explainsRef, explainsReflog, type GitCommands, pushesTag, runs } from "./command-line.ts";
import { isOperationRef } from "./folder-parts.ts";
import {
  commitOf,
  isCheckedOut,
  isRemoteRef,
  listRemoteTips,
  prefixOf,
  readFileContent,
  type Snapshot,
} from "./snapshot.ts";
import { summarizeCommits, summarizeRef, summarizeStash, summarizeSwitch } from "./summaries.ts";

/** One repository before and after a command. */
export interface Comparison {
  before: Snapshot;
  after: Snapshot;
  commands: GitCommands;
  /** The working trees that are in the workspace, on both sides. What happens in the others is not the command's. */
  worktrees: string[];
  /** Those that are not. */
  foreign: string[];
}

export type Found = GitPart & Pick<GitChange, "summary" | "uncertain" | "worktree" | "kept">;

/** Enough to tell whether any was pushed, since a push sends a commit's parents with it. */
const MAX_OWN_COMMITS = 50;
/** A fetch can bring thousands of tags. Only this many refs get a sentence that needs git's help. */
const MAX_DETAILED = 10;

export const unless = (explained: boolean): { uncertain?: true } => (explained ? {} : { uncertain: true });

export const notIn = (entries: StashEntry[], others: StashEntry[]): StashEntry[] =>
  entries.filter(({ id }) => !others.some((other) => other.id === id));

/** Whether the command line accounts for all that moved this working tree's HEAD. */
export function explainsWorktree({ before, after, commands }: Comparison, worktree: string): boolean {
  const [was = "", is = ""] = [before, after].map(({ folder }) =>
    readFileContent(join(folder, prefixOf(worktree), "logs/HEAD"))?.bytes.toString(),
  );
  return explainsReflog(commands, is.startsWith(was) ? is.slice(was.length) : "");
}

export async function compareRefs(comparison: Comparison): Promise<Found[]> {
  const { before, after, commands, worktrees, foreign } = comparison;
  const git = inGitFolder(after.folder, [join(before.folder, "objects")]);
  const heldBy = (name: string) => (worktree: string) =>
    [before, after].some(({ heads }) => heads.get(worktree)?.ref === name);
  const moved = [...new Set([...before.refs.keys(), ...after.refs.keys()])].filter(
    (name) =>
      before.refs.get(name) !== after.refs.get(name) &&
      name !== STASH &&
      !isOperationRef(name) &&
      !name.startsWith("refs/prefetch/") &&
      !(foreign.some(heldBy(name)) && !worktrees.some(heldBy(name))),
  );
  const pushed: string[] = [];
  for (const name of moved.filter((ref) => isRemoteRef(ref) && isObjectId(after.refs.get(ref)))) {
    if (await wasPushed(comparison, name)) pushed.push(name);
  }
  const received = [
    ...listRemoteTips(before.refs),
    ...listRemoteTips(new Map([...after.refs].filter(([name]) => !pushed.includes(name)))),
  ];
  const [remotesBefore, remotesAfter] = [before, after].map(listRemotes);
  // A remote's branches only mirror it, so they go back only along with the remote itself.
  const followsRemote = (name: string) =>
    [remotesBefore, remotesAfter].filter((remotes) =>
      remotes?.some((remote) => name.startsWith(`refs/remotes/${remote}/`)),
    ).length === 1;

  const found: Found[] = [];
  for (const name of moved.filter(
    (ref) => !isRemoteRef(ref) || (followsRemote(ref) && !pushed.includes(ref)),
  )) {
    const [was, is] = [before.refs.get(name), after.refs.get(name)];
    const known = was ? [was] : [...before.refs.values(), commitOf(before), undefined];
    const gained = name.startsWith("refs/heads/") && isObjectId(is);
    const own = gained ? await listCommits(git, [is], [...known, ...received]) : [];
    const place = was ? shortenRef(name) : `the new branch ${shortenRef(name)}`;
    const detailed = gained && found.length < MAX_DETAILED && (await summarizeCommits(git, place, known, is));
    const holders = worktrees.filter(heldBy(name));
    found.push({
      kind: "ref",
      name,
      before: { value: was, checkedOut: isCheckedOut(before, name) },
      after: { value: is, checkedOut: isCheckedOut(after, name) },
      own: own.slice(-MAX_OWN_COMMITS),
      ...(pushesTag(commands, name) && { pushed: true }),
      summary: isRemoteRef(name) ? undefined : detailed || summarizeRef(name, was, is),
      ...unless(
        holders.length > 0
          ? holders.every((worktree) => explainsWorktree(comparison, worktree))
          : explainsRef(commands, name) || (runs(commands, "worktree") && isCheckedOut(after, name)),
      ),
    });
  }
  if (pushed.length > 0)
    found.push({ kind: "push", summary: `Pushed to ${listNames(pushed.map(shortenRef))}` });

  for (const worktree of worktrees) {
    const [was = {}, is = {}] = [before.heads.get(worktree), after.heads.get(worktree)];
    if (was.ref === is.ref && (is.ref || was.commit === is.commit)) continue;
    const summary = summarizeSwitch(was, is);
    const doubt = unless(explainsWorktree(comparison, worktree));
    found.push({ kind: "head", worktree, before: was, after: is, summary, ...doubt });
  }

  const [added, removed] = [notIn(after.stash, before.stash), notIn(before.stash, after.stash)];
  if (added.length + removed.length > 0) {
    const summary = summarizeStash(added, removed);
    const doubt = unless(runs(commands, "stash rebase pull merge reflog"));
    found.push({ kind: "stash", before: before.stash, after: after.stash, summary, ...doubt });
  }
  return found;
}

/** Only a line that could have pushed pays for the look into the reflog. */
async function wasPushed({ after, commands }: Comparison, name: string): Promise<boolean> {
  if (runs(commands, "fetch pull remote clone") && !runs(commands, "push")) return false;
  const reason = await readGit(["log", "--walk-reflogs", "-1", "--format=%gs", name, "--"], after.git());
  return reason ? reason === "update by push" : runs(commands, "push");
}

function listRemotes({ folder }: Snapshot): string[] {
  return [...readSmallFile(join(folder, "config")).matchAll(/^\s*\[remote "(.+)"\]/gm)].map(
    ([, name = ""]) => name,
  );
}
