// The state of one repository, read from its git folder or from a copy of it.
import { lstatSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { readSmallFile } from "../../../system/look-up.ts";
import { type Head, readHead, readRefs, readStash, type Refs, type StashEntry } from "../../git/refs.ts";
import { type GitOptions, inGitFolder } from "../../git/run-git.ts";
import { childrenOf, digest } from "../storage.ts";
import { inspect, isReal } from "../version.ts";

/** The name that stands for the main working tree, beside those of linked worktrees. */
export const MAIN = "";

export interface Snapshot {
  folder: string;
  /** Options for running git on one working tree's part of the folder. */
  git(worktree?: string): GitOptions;
  refs: Refs;
  /** By worktree. */
  heads: Map<string, Head>;
  stash: StashEntry[];
}

/** A small file in a git folder. */
export interface FileContent {
  bytes: Buffer;
  mode: number;
}

/** Where a working tree's own HEAD and index are, relative to the git folder. */
export const prefixOf = (worktree = MAIN): string => (worktree === MAIN ? "" : `worktrees/${worktree}/`);

/** Undefined when git does not take the folder for a repository. It may read the objects of `lender` too. */
export async function readSnapshot(folder: string, lender?: string): Promise<Snapshot | undefined> {
  const borrowed = lender ? [join(lender, "objects")] : [];
  const git = (worktree?: string) => inGitFolder(join(folder, prefixOf(worktree)), borrowed);
  const refs = await readRefs(git());
  if (!refs) return undefined;
  const linked = childrenOf(join(folder, "worktrees")).filter((path) => inspect(join(path, "HEAD")));
  const worktrees = [MAIN, ...linked.map((path) => basename(path))];
  const [stash, heads] = await Promise.all([
    readStash(git(), refs),
    Promise.all(worktrees.map(async (name) => [name, await readHead(git(name), refs)] as const)),
  ]);
  return { folder, git, refs, stash, heads: new Map(heads) };
}

/** The commit that a working tree is on, going by the snapshot's refs as they are now. */
export function commitOf({ heads, refs }: Snapshot, worktree = MAIN): string | undefined {
  const head = heads.get(worktree);
  return head?.ref ? refs.get(head.ref) : head?.commit;
}

export const isCheckedOut = ({ heads }: Snapshot, name: string): boolean =>
  [...heads.values()].some(({ ref }) => ref === name);

export const isRemoteRef = (name: string): boolean => name.startsWith("refs/remotes/");

export const listRemoteTips = (refs: Refs): string[] =>
  [...refs].filter(([name]) => isRemoteRef(name)).map(([, value]) => value);

/** Changes when someone commits, branches, tags, stashes or checks out. A fetch leaves it as it is. */
export function fingerprintOf(path: string, snapshot: Snapshot | undefined): string | undefined {
  if (!inspect(path)) return undefined;
  if (!snapshot) return digest(readSmallFile(path) + readSmallFile(join(path, "HEAD")));
  const refs = [...snapshot.refs]
    .filter(([name]) => /^refs\/(heads|tags)\//.test(name))
    .map(String)
    .sort();
  const stash = snapshot.stash.map(({ id }) => id);
  return digest(JSON.stringify([refs, stash, snapshot.heads.get(MAIN)?.ref, commitOf(snapshot)]));
}

/** Undefined unless it is a regular file that no link leads to. A command may have planted one. */
export function readFileContent(path: string): FileContent | undefined {
  try {
    const stat = lstatSync(path);
    return stat.isFile() && isReal(path) ? { bytes: readFileSync(path), mode: stat.mode & 0o777 } : undefined;
  } catch {
    return undefined;
  }
}
