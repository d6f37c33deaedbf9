// Decides which of the agent's files can be committed, or why none can.
import { createTwoFilesPatch } from "diff";
import { messageOf } from "../base/errors.ts";
import { listNames } from "../base/list-names.ts";
import { decodeText } from "../workspace/encoding.ts";
import { findRepository, type Repository } from "../workspace/git/repository.ts";
import { readBranch } from "../workspace/git/state.ts";
import {
  type DirtyFile,
  findOperation,
  hasOpaqueFilter,
  isStoredAs,
  readStatus,
} from "../workspace/git/status.ts";
import type { Content } from "../workspace/journal/authorship.ts";
import type { Journal } from "../workspace/journal/journal.ts";
import type { PathPolicy } from "../workspace/path-policy.ts";

export interface PlanSources {
  paths: PathPolicy;
  journal: Journal;
  /** The branch at the session's first change. */
  branch: string | undefined;
  redactFile: (text: string, path: string) => string;
}

export interface ReadyCommit {
  type: "ready";
  top: string;
  branch: string;
  files: { path: string; name: string }[];
  /** Secret and hidden files that the agent changed and git does not ignore. */
  withheld: string[];
  diff: string;
}

export type FullPlan = { type: "nothing" } | { type: "skip"; reason: string } | ReadyCommit;

const MAX_DIFF_CHARACTERS = 12_000;
const skip = (reason: string): FullPlan => ({ type: "skip", reason });

export async function planCommit(sources: PlanSources, signal: AbortSignal): Promise<FullPlan> {
  try {
    return await plan(sources, signal);
  } catch (error) {
    signal.throwIfAborted();
    return skip(messageOf(error));
  }
}

async function plan(
  { paths, journal, branch, redactFile }: PlanSources,
  signal: AbortSignal,
): Promise<FullPlan> {
  const changed = await journal.changedPaths();
  if (changed.length === 0) return { type: "nothing" };
  const repository = findRepository(paths.root);
  if (!repository) return skip("the workspace is not in a git repository");
  // Status leaves out ignored files and those of nested repositories, so neither is ever committed.
  const [status, current] = await Promise.all([
    readStatus(repository, signal),
    readBranch(paths.root, signal),
  ]);
  const dirty = changed.flatMap((path) =>
    status.has(path) ? { ...(status.get(path) as DirtyFile), path } : [],
  );
  if (dirty.length === 0) return { type: "nothing" };

  const operation = findOperation(repository);
  if (operation) return skip(`${operation} is in progress`);
  if (current === undefined) return skip("HEAD is detached");
  if (current !== branch) return skip(`the branch changed from ${branch ?? "a detached HEAD"} to ${current}`);
  const staged = [...status.values()].filter((file) => file.staged).map(({ name }) => name);
  if (staged.length > 0) return skip(`something is already staged (${listNames(staged)})`);

  const classify = paths.classifier();
  const isWithheld = ({ path }: { path: string }) => classify(path).secret || classify(path).hidden;
  const withheld = dirty.filter(isWithheld).map(({ name }) => name);
  const files = dirty.filter((file) => !isWithheld(file));
  if (files.length === 0) return skip(`only secret or hidden files changed (${listNames(withheld)})`);

  const mixed: string[] = [];
  const leaking: string[] = [];
  const patches: string[] = [];
  const share = Math.max(600, MAX_DIFF_CHARACTERS / files.length);
  for (const file of files) {
    const { now, origins, movedFrom } = await journal.readOrigins(file.path);
    if (!now) return skip(`${file.name} is too large to check for uncommitted work of yours`);
    const committed = await findCommitted(repository, file, origins, now, signal);
    if (!committed && file.head && (await hasOpaqueFilter(repository, file.name, signal)))
      return skip(
        `${file.name} goes through a git filter, so it cannot be checked for uncommitted work of yours`,
      );
    // An untracked or ignored file is still the user's under a new name.
    const renamed = !file.head && movedFrom.some((source) => !status.get(source)?.head);
    if (!committed || renamed) {
      mixed.push(file.name);
      continue;
    }
    const [before = "", after = ""] = await Promise.all([committed, now].map(textOf));
    const redacted = redactFile(after, file.path);
    if (addsSecret(before, after, redacted)) leaking.push(file.name);
    if (patches.length * share >= MAX_DIFF_CHARACTERS) continue;
    // The model needs only the gist.
    const patch = createTwoFilesPatch(file.name, file.name, redactFile(before, file.path), redacted, "", "", {
      context: 2,
      timeout: 100,
    });
    patches.push(patch ? patch.slice(patch.indexOf("---"), patch.lastIndexOf("\n", share) + 1) : "");
  }
  if (mixed.length > 0) return skip(`your own uncommitted work is also in ${listNames(mixed)}`);
  if (leaking.length > 0) return skip(`a secret would be committed in ${listNames(leaking)}`);
  const names = files.map(({ name }) => name);
  const diff = `Files: ${listNames(names, 50)}\n\n${patches.join("")}`;
  return { type: "ready", top: repository.top, branch: current, files, withheld, diff };
}

/** The origin that `HEAD` holds. With one, everything that a commit would add is the agent's. */
async function findCommitted(
  repository: Repository,
  { name, head, mode }: DirtyFile,
  origins: Iterable<Content>,
  now: Content,
  signal: AbortSignal,
): Promise<Content | undefined> {
  for (const origin of origins) {
    if (!head && origin === "absent") return origin;
    if (!head || origin === "absent") continue;
    const modeIsUsers = now !== "absent" && mode !== head.mode && origin.mode !== head.mode;
    if (!modeIsUsers && (await isStoredAs(repository, { name, id: head.id }, origin.bytes, signal)))
      return origin;
  }
  return undefined;
}

async function textOf(content: Content): Promise<string | undefined> {
  return content === "absent" ? "" : decodeText(content.bytes);
}

/** A secret that was committed before is no reason to hold back other work in its file. */
function addsSecret(before: string, after: string, redacted: string): boolean {
  if (after === redacted) return false;
  const harmless = new Set([before, redacted].flatMap((text) => text.split("\n")));
  return after.split("\n").some((line) => !harmless.has(line));
}
