// The sentences that tell the user what a command did to git.
import { listNames } from "../../../base/list-names.ts";
import { countOf } from "../../../base/words.ts";
import { type Head, isObjectId, listCommits, shortenRef, type StashEntry } from "../../git/refs.ts";
import { type GitOptions, readGit } from "../../git/run-git.ts";
import { nameOperation } from "../../git/status.ts";

const MAX_QUOTED = 72;

const quote = (text: string) => `"${text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}…` : text}"`;
const shortenId = (id = "") => id.slice(0, 7);

function nameRef(name: string): string {
  const noun = name.startsWith("refs/heads/") ? "branch" : name.startsWith("refs/tags/") ? "tag" : "ref";
  return `the ${noun} ${shortenRef(name)}`;
}

/** For a ref, without looking at its commits. */
export function summarizeRef(name: string, before?: string, after?: string): string {
  if (!after)
    return `Deleted ${nameRef(name)}${isObjectId(before) ? `, which was at ${shortenId(before)}` : ""}`;
  return `${before ? "Moved" : "Created"} ${nameRef(name)}`;
}

/** For a branch or a detached HEAD that moved. Undefined when it gained and lost no commit. */
export async function summarizeCommits(
  git: GitOptions,
  place: string,
  before: (string | undefined)[],
  after: string,
): Promise<string | undefined> {
  const [added, dropped, subject = ""] = await Promise.all([
    listCommits(git, [after], before),
    before.length === 1 ? listCommits(git, before, [after]) : [],
    readGit(["rev-list", "--max-count=1", "--format=%s", after], git),
  ]);
  const latest = quote(subject.split("\n")[1] ?? "");
  if (added.length === 0)
    return dropped.length > 0 ? `Took ${countOf(dropped.length, "commit")} off ${place}` : undefined;
  if (dropped.length > 0)
    return `Replaced ${countOf(dropped.length, "commit")} on ${place} with ${added.length}, ending in ${latest}`;
  return added.length === 1
    ? `Added the commit ${latest} to ${place}`
    : `Added ${added.length} commits to ${place}, ending in ${latest}`;
}

export function summarizeSwitch(before: Head, after: Head): string {
  const name = ({ ref, commit }: Head) => (ref ? shortenRef(ref) : `the commit ${shortenId(commit)}`);
  return `Switched from ${name(before)} to ${name(after)}`;
}

export function summarizeStash(added: StashEntry[], removed: StashEntry[]): string {
  const list = (entries: StashEntry[]) =>
    listNames(
      entries.map(({ message }) => quote(message)),
      3,
    );
  if (removed.length === 0) return `Stashed ${list(added)}`;
  return `Removed ${list(removed)} from the stash${added.length > 0 ? `, and stashed ${list(added)}` : ""}`;
}

/** From the names of the operation's files on each side. */
export function summarizeOperation(before: string[], after: string[]): string | undefined {
  const [was, is] = [before, after].map((names) =>
    nameOperation((marker) => names.some((name) => name.split("/")[0] === marker)),
  );
  if (!is) return was && `Ended ${was} that was in progress`;
  return was === is
    ? `Continued ${is}, which is still in progress`
    : `Started ${is}, which is still in progress`;
}

export function summarizeFile(name: string): string {
  if (/^config(\.worktree)?$/.test(name)) return "Changed the repository's settings";
  return `Changed ${name} in git's own folder`;
}

/** `what` is such as `the repository in lib`. */
export function summarizeFolder(what: string, existed: boolean, exists: boolean): string {
  return `${!existed ? "Created" : exists ? "Replaced" : "Deleted"} ${what}`;
}
