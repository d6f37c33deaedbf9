// Reads commits, and has git write a patch, without touching the user's repository.
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inTemporaryFolder } from "../system/temporary-folder.ts";
import { listIds, READ_OBJECTS, splitBlobs } from "../workspace/git/batch.ts";
import { demandGit, findCommit, type GitOptions } from "../workspace/git/run-git.ts";
import { listTree, type TreeEntry } from "../workspace/git/tree.ts";
import { bytesOf, fromGitBlob, gitModeOf, isGitMode } from "../workspace/journal/git-versions.ts";
import type { Contents } from "../workspace/journal/merge.ts";
import { ABSENT, type Version } from "../workspace/journal/version.ts";

export interface FileStep {
  name: string;
  before: Version;
  after: Version;
}

/** A name in git's C style, which holds any character. */
export function quoteName(name: string): string {
  const octal = (character: string) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `"${name.replace(/[\0-\x1f"\\]/g, octal)}"`;
}

/** A commit's files by name. Empty if there is no such commit. */
export async function readTree(
  commit: string | undefined,
  options: GitOptions,
): Promise<Map<string, TreeEntry>> {
  const exists = commit !== undefined && (await findCommit(commit, options));
  const entries = exists ? await listTree(exists, options, { sizes: true }) : [];
  return new Map(entries.map((entry) => [entry.path, entry]));
}

/** The versions of these entries, in one process. A submodule or a missing object is absent. */
export async function readEntries(
  contents: Contents,
  entries: (TreeEntry | undefined)[],
  options: GitOptions,
): Promise<(entry: TreeEntry | undefined) => Version> {
  const ids = [...new Set(entries.flatMap((entry) => (entry && isGitMode(entry.mode) ? entry.id : [])))];
  const input = listIds(ids);
  const blobs = splitBlobs(input ? await demandGit(READ_OBJECTS, { ...options, input }) : Buffer.alloc(0));
  return (entry) => {
    const bytes = entry && blobs.get(entry.id);
    return entry && bytes && isGitMode(entry.mode) ? fromGitBlob(contents, entry.mode, bytes) : ABSENT;
  };
}

/** Lends an empty repository, which has none of the user's attributes, filters or hooks. */
export async function withScratchRepository<T>(
  signal: AbortSignal,
  use: (options: GitOptions) => Promise<T>,
): Promise<T> {
  return inTemporaryFolder(join(tmpdir(), "stemcode-handover-"), async (cwd) => {
    await demandGit(["init", "--quiet", "--template=", "--object-format=sha1"], { cwd, signal });
    return use({ cwd, signal });
  });
}

/** A patch that `git apply` takes. It is cut off after `maxBytes`. */
export function writePatch(
  contents: Contents,
  steps: FileStep[],
  maxBytes: number,
  signal: AbortSignal,
): Promise<Buffer> {
  const commit = (side: "before" | "after") => [
    `commit refs/heads/${side}\ncommitter - <> 0 +0000\ndata 0\n`,
    ...steps.flatMap(({ name, [side]: version }) => {
      const bytes = bytesOf(contents, version);
      const header = `M ${gitModeOf(version)} inline ${quoteName(name)}\ndata ${bytes?.length}\n`;
      return bytes ? [header, bytes, "\n"] : [];
    }),
  ];
  const input = Buffer.concat([...commit("before"), ...commit("after")].map((part) => Buffer.from(part)));
  return withScratchRepository(signal, async (options) => {
    await demandGit(["fast-import", "--quiet"], { ...options, input });
    const flags = ["-r", "--patch", "--binary", "--full-index", "--no-renames"];
    return demandGit(["diff-tree", ...flags, "before", "after"], { ...options, maxBytes });
  });
}
