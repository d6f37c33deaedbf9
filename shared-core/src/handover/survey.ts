// Finds the commit that a checkout's changes are told against, and the files that may differ from it.
import { join, relative, sep } from "node:path";
import { findRepository, type Repository } from "../workspace/git/repository.ts";
import {
  demandGit,
  findCommit,
  type GitOptions,
  readGit,
  runGit,
  splitRecords,
} from "../workspace/git/run-git.ts";
import { readStatus } from "../workspace/git/status.ts";
import type { TreeEntry } from "../workspace/git/tree.ts";
import { readTree, withScratchRepository } from "./trees.ts";

export interface Survey {
  repository?: Repository;
  /** The folder that names are relative to. */
  top: string;
  base?: string;
  /** Whoever has the repository has `base`. */
  isPublished: boolean;
  inBase: Map<string, TreeEntry>;
  inHead: Map<string, TreeEntry>;
  /** The uncommitted files, each with its mode as git sees it, if it is tracked. */
  dirty: Map<string, string | undefined>;
  /** A folder that is ignored as a whole stands for its files. */
  ignored: string[];
}

/** Where the cloud's checkout started. Without a commit it started empty. */
export interface Start {
  commit?: string;
}

const UNTRACKED = ["ls-files", "-z", "--others", "--exclude-standard", "--full-name"];
const IGNORED = [...UNTRACKED, "--ignored", "--directory", "--no-empty-directory"];
/** Far more names than a patch could hold. */
const MAX_LISTING_BYTES = 4 * 1024 * 1024;

/**
 * On a laptop, the newest commit that the other side has too, so that later commits travel in the patch: the last
 * handover's, or else the newest that was pushed.
 */
async function findBase(last: string | undefined, options: GitOptions) {
  const pushed = await readGit(["rev-parse", "--remotes=origin"], options);
  const tips = [...new Set(pushed?.split("\n").filter(Boolean))].slice(0, 500);
  const meet = async (commit: string, others: string[]) =>
    others.length > 0 ? readGit(["merge-base", commit, ...others], options) : undefined;
  const base =
    (await meet("HEAD", last ? [last] : [])) ??
    (await meet("HEAD", tips)) ??
    (await findCommit("HEAD", options));
  return { base, isPublished: base !== undefined && (await meet(base, tips)) === base };
}

export async function surveyWorkspace(
  root: string,
  known: { start?: Start; lastBase?: string },
  signal: AbortSignal,
): Promise<Survey> {
  const repository = findRepository(root);
  if (!repository) return surveyFolder(root, signal);
  const { top } = repository;
  const options = { cwd: root, signal };
  const { base, isPublished } = known.start
    ? { base: known.start.commit && (await findCommit(known.start.commit, options)), isPublished: true }
    : await findBase(known.lastBase, options);
  const [inBase, inHead, status, ignored] = await Promise.all([
    readTree(base, options),
    readTree("HEAD", options),
    readStatus(repository, signal),
    demandGit(IGNORED, { ...options, maxBytes: MAX_LISTING_BYTES }),
  ]);
  const dirty = new Map([...status.values()].map(({ name, mode }) => [name, mode]));
  return { repository, top, base, isPublished, inBase, inHead, dirty, ignored: splitRecords(ignored) };
}

/** Outside git every file is new. `.gitignore` still counts. */
function surveyFolder(top: string, signal: AbortSignal): Promise<Survey> {
  return withScratchRepository(signal, async (scratch) => {
    await runGit(["config", "core.worktree", top], scratch);
    const list = async (args: string[]) =>
      splitRecords(await demandGit(args, { ...scratch, maxBytes: MAX_LISTING_BYTES }));
    const dirty = new Map((await list(UNTRACKED)).map((name) => [name, undefined]));
    return {
      top,
      isPublished: false,
      inBase: new Map(),
      inHead: new Map(),
      dirty,
      ignored: await list(IGNORED),
    };
  });
}

/** The names that may differ from the base. */
export function listCandidates({ inBase, inHead, dirty }: Survey): string[] {
  const describe = (entry?: TreeEntry) => `${entry?.mode} ${entry?.id}`;
  const committed = [...inBase.keys(), ...inHead.keys()].filter(
    (name) => describe(inBase.get(name)) !== describe(inHead.get(name)),
  );
  return [...committed, ...dirty.keys()];
}

/** Whether a name from a patch or a listing is a plain way down from `top`, with no `..` or the like. */
export function isPlainName(top: string, name: string): boolean {
  const hasOddPart = name.split("/").some((part) => /^\.{0,2}$/.test(part));
  if (hasOddPart || /[\0\ufffd]/.test(name) || (sep === "\\" && name.includes(":"))) return false;
  return relative(top, join(top, name)).replaceAll(sep, "/") === name;
}
