// Reads and writes refs, HEAD and the stash through git, so that every way of storing them works.
import { demandGit, type GitOptions, readGit } from "./run-git.ts";

/** Each ref's object id, or `ref: NAME` for a symbolic one. */
export type Refs = Map<string, string>;

/** What a working tree has checked out. `ref` is absent when detached, and `commit` before the first commit. */
export interface Head {
  ref?: string;
  commit?: string;
}

export interface StashEntry {
  id: string;
  message: string;
}

/** One ref's move. A missing value means that the ref does not exist. */
export interface RefUpdate {
  name: string;
  from?: string;
  to?: string;
}

export const STASH = "refs/stash";
const SYMBOLIC = "ref: ";

export const isObjectId = (value: string | undefined): value is string =>
  /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(value ?? "");

/** Such as `main`, `v1` or `origin/main`. */
export const shortenRef = (name: string): string => name.replace(/^refs\/(heads|tags|remotes)\//, "");

export const splitLines = (text: string | undefined): string[] => text?.split("\n").filter(Boolean) ?? [];

/** Undefined when git does not take the folder for a repository. */
export async function readRefs(git: GitOptions): Promise<Refs | undefined> {
  const text = await readGit(["for-each-ref", "--format=%(refname) %(objectname) %(symref)"], git);
  if (text === undefined) return undefined;
  return new Map(
    splitLines(text).map((line) => {
      const [name = "", id = "", target] = line.split(" ");
      return [name, target ? SYMBOLIC + target : id];
    }),
  );
}

export async function readHead(git: GitOptions, refs: Refs): Promise<Head> {
  const ref = await readGit(["symbolic-ref", "--quiet", "HEAD"], git);
  if (ref) return { ref, commit: refs.get(ref) };
  return { commit: await readGit(["rev-parse", "--quiet", "--verify", "HEAD"], git) };
}

/** Newest first. */
export async function readStash(git: GitOptions, refs: Refs): Promise<StashEntry[]> {
  if (!refs.has(STASH)) return [];
  const text = await readGit(["log", "--walk-reflogs", "--format=%H %gs", STASH, "--"], git);
  return splitLines(text).map((line) => ({
    id: line.slice(0, line.indexOf(" ")),
    message: line.slice(line.indexOf(" ") + 1),
  }));
}

/** Compare-and-swap: it throws if a ref no longer has its `from` value. `reason` goes in the reflog. */
export async function updateRefs(git: GitOptions, updates: RefUpdate[], reason: string): Promise<void> {
  const check = (from?: string) => (isObjectId(from) ? ` ${from}` : "");
  const deletions = updates.filter(({ to }) => !to).map(({ name, from }) => `delete ${name}${check(from)}\n`);
  const writes = updates
    .filter(({ to }) => isObjectId(to))
    .map(({ name, from, to }) => (from ? `update ${name} ${to}${check(from)}\n` : `create ${name} ${to}\n`));
  // Two transactions, since git refuses to delete `a` and create `a/b` in one.
  for (const input of [deletions.join(""), writes.join("")]) {
    if (input) await demandGit(["update-ref", "-m", reason, "--no-deref", "--stdin"], { ...git, input });
  }
  for (const { name, to } of updates) {
    if (to?.startsWith(SYMBOLIC))
      await demandGit(["symbolic-ref", "-m", reason, name, to.slice(SYMBOLIC.length)], git);
  }
}

export function writeHead(git: GitOptions, from: Head, to: Head, reason: string): Promise<void> {
  const valueOf = ({ ref, commit }: Head) => (ref ? SYMBOLIC + ref : commit);
  return updateRefs(git, [{ name: "HEAD", from: valueOf(from), to: valueOf(to) }], reason);
}

/** The stash is a reflog, which can only grow at its newest end. Any other change writes it afresh. */
export async function writeStash(git: GitOptions, from: StashEntry[], to: StashEntry[]): Promise<void> {
  // With an expired reflog the ref is still there, though the stash is empty.
  const grows = from.length > 0 && from.every(({ id }, at) => to[at + to.length - from.length]?.id === id);
  if (!grows) await updateRefs(git, [{ name: STASH, from: from[0]?.id }], "stash");
  for (const { id, message } of to.slice(0, to.length - (grows ? from.length : 0)).reverse())
    await demandGit(["update-ref", "--create-reflog", "-m", message || "stash", STASH, id], git);
}

/** The commits that `include` reach and `exclude` do not, newest first. Missing commits are passed over. */
export async function listCommits(
  git: GitOptions,
  include: Iterable<string | undefined>,
  exclude: Iterable<string | undefined>,
): Promise<string[]> {
  const input = listRevisions(include, exclude);
  const output = await demandGit(["rev-list", "--ignore-missing", "--topo-order", "--stdin"], {
    ...git,
    input,
  });
  return splitLines(output.toString());
}

/** The input of a command that takes revisions with `--stdin`. */
export function listRevisions(
  include: Iterable<string | undefined>,
  exclude: Iterable<string | undefined>,
): string {
  const ids = (values: Iterable<string | undefined>) => [...new Set(values)].filter(isObjectId);
  return [...ids(include), ...ids(exclude).map((id) => `^${id}`)].map((line) => `${line}\n`).join("");
}
