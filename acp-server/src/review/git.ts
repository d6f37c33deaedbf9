import { StemError } from "@stemcode/core/base/errors";
import { demandGit, findCommit, type GitOptions, readGit, splitRecords } from "@stemcode/core/workspace";

/** Commits, by their full ids. */
export interface Range {
  /** Where the settings and instructions come from. */
  base: string;
  mergeBase: string;
  head: string;
}

const USUAL_BASES = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

/** What git printed. A failure is thrown, with git's own words. */
export async function git(args: string[], options: GitOptions): Promise<string> {
  return (await demandGit(args, options)).toString();
}

/** The records of a git command that was given `-z`. */
export async function listGit(args: string[], options: GitOptions): Promise<string[]> {
  return splitRecords(await demandGit(args, options));
}

async function findUsualBase(options: GitOptions): Promise<string> {
  for (const ref of USUAL_BASES) if (await findCommit(ref, options)) return ref;
  throw new StemError("usage", "This repository has no main branch to compare with. Name one with --base.");
}

export async function resolveRange(
  refs: { base?: string; head?: string },
  options: GitOptions,
): Promise<Range> {
  const names = { base: refs.base ?? (await findUsualBase(options)), head: refs.head ?? "HEAD" };
  const [base, head] = await Promise.all([findCommit(names.base, options), findCommit(names.head, options)]);
  const mergeBase = base && head && (await readGit(["merge-base", base, head], options));
  if (base && head && mergeBase) return { base, mergeBase, head };

  const shallow = (await git(["rev-parse", "--is-shallow-repository"], options)).trim() === "true";
  const fault =
    base && head
      ? `${names.base} and ${names.head} have no commit in common here.`
      : `There is no commit "${base ? names.head : names.base}" in this repository.`;
  const cure = shallow
    ? "This clone is shallow. Fetch both branches with `git fetch --unshallow`, or have CI clone the whole history."
    : "Check the name, or fetch it first.";
  throw new StemError("usage", `${fault} ${cure}`);
}
