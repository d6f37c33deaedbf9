import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { readSmallFile } from "../../system/look-up.ts";
import { findRepository } from "./repository.ts";
import { readGit, runGit } from "./run-git.ts";

const STATUS_WAIT_MS = 150;
/** That of about 40,000 files, for which `git status` would only use up the wait. */
const LARGEST_INDEX = 4 * 1024 * 1024;
const SHOWN_FILES = 10;

/**
 * The branch and a few changed files, for the model. Undefined outside a repository or without git. The files are
 * left out where `git status` is slow, so that a huge tree never delays the first request.
 */
export async function describeGit(
  root: string,
  signal: AbortSignal,
  isHidden: (path: string, isFolder: boolean) => boolean = () => false,
  waitMs = STATUS_WAIT_MS,
): Promise<string | undefined> {
  const repository = findRepository(root);
  if (!repository) return undefined;
  const { top, gitDir } = repository;
  const patience = AbortSignal.any([signal, AbortSignal.timeout(waitMs)]);
  const [head, changes] = await Promise.all([
    describeHead(root, gitDir, signal).catch(() => undefined),
    describeChanges(root, gitDir, patience, (name) => isHidden(resolve(top, name), name.endsWith("/"))).catch(
      () => undefined,
    ),
  ]);
  signal.throwIfAborted();
  return head && [head, changes].filter(Boolean).join("\n");
}

/** The checked-out branch, even before its first commit. Undefined on a detached HEAD. */
export function readBranch(cwd: string, signal?: AbortSignal): Promise<string | undefined> {
  return readGit(["symbolic-ref", "--quiet", "--short", "HEAD"], { cwd, signal });
}

/** As `readBranch`, for a repository whose git folder is known. */
export async function findBranch(
  cwd: string,
  gitDir: string,
  signal?: AbortSignal,
): Promise<string | undefined> {
  // The usual case needs no process. With reftable storage, the file names the branch `.invalid`.
  const usual = /^ref: refs\/heads\/(\w[\w./-]{0,200})\n$/.exec(readSmallFile(join(gitDir, "HEAD")))?.[1];
  return usual ?? readBranch(cwd, signal);
}

async function describeHead(cwd: string, gitDir: string, signal: AbortSignal): Promise<string | undefined> {
  const branch = await findBranch(cwd, gitDir, signal);
  if (branch) return `Git branch: ${branch}`;
  const commit = await readGit(["rev-parse", "--short", "HEAD"], { cwd, signal });
  return commit && `Git: detached HEAD at ${commit}`;
}

async function describeChanges(
  cwd: string,
  gitDir: string,
  signal: AbortSignal,
  isHidden: (name: string) => boolean,
): Promise<string | undefined> {
  const index = statSync(join(gitDir, "index"), { throwIfNoEntry: false });
  if (index && index.size > LARGEST_INDEX) return undefined;
  const { ok, stdout, truncated } = await runGit(["status", "--porcelain", "-z", "--no-renames", "--", "."], {
    cwd,
    signal,
    maxBytes: 64 * 1024,
  });
  if (!ok) return undefined;
  const rows = stdout.toString().split("\0").slice(0, -1);
  const files = rows.filter((row) => !isHidden(row.slice(3))).map((row) => row.trim());
  if (files.length === 0) return "No uncommitted changes.";
  const rest = files.length - SHOWN_FILES;
  const more = truncated ? ", and many more" : rest > 0 ? `, and ${rest} more` : "";
  return `Uncommitted: ${files.slice(0, SHOWN_FILES).join(", ")}${more}`;
}
