// Reads commits, and has git write a patch, without touching the user's repository.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { StemError } from "../../protocol/errors.ts";
import { listIds, READ_OBJECTS, splitBlobs } from "../git/batch.ts";
import { type GitOptions, runGit } from "../git/run-git.ts";
import { type Content, isMode } from "./content.ts";

export interface TreeEntry {
  mode: string;
  id: string;
  size: number;
}

export interface FileStep {
  name: string;
  before: Content;
  after: Content;
}

export async function git(args: string[], options: GitOptions): Promise<Buffer> {
  const { ok, stdout, stderr } = await runGit(args, options);
  if (!ok) throw new StemError("failed", `git ${args[0]} failed: ${stderr}`);
  return stdout;
}

export const splitNames = (output: Buffer): string[] => output.toString().split("\0").slice(0, -1);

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
  const listing = commit && (await runGit(["ls-tree", "-rlz", "--full-tree", commit], options));
  const rows = listing && listing.ok ? splitNames(listing.stdout) : [];
  return new Map(
    rows.map((row) => {
      const tab = row.indexOf("\t");
      const [mode = "", , id = "", size] = row.slice(0, tab).split(/ +/);
      return [row.slice(tab + 1), { mode, id, size: Number(size) || 0 }];
    }),
  );
}

/** The contents of these entries, in one process. A submodule or a missing object has none. */
export async function readEntries(
  entries: (TreeEntry | undefined)[],
  options: GitOptions,
): Promise<(entry: TreeEntry | undefined) => Content> {
  const ids = [...new Set(entries.flatMap((entry) => (entry && isMode(entry.mode) ? entry.id : [])))];
  const input = listIds(ids);
  const blobs = splitBlobs(input ? await git(READ_OBJECTS, { ...options, input }) : Buffer.alloc(0));
  return (entry) => {
    const bytes = entry && blobs.get(entry.id);
    return entry && bytes && isMode(entry.mode) ? { mode: entry.mode, bytes } : undefined;
  };
}

/** Lends an empty repository, which has none of the user's attributes, filters or hooks. */
export async function withScratchRepository<T>(
  signal: AbortSignal,
  use: (options: GitOptions) => Promise<T>,
): Promise<T> {
  const options = { cwd: await mkdtemp(join(tmpdir(), "stemcode-handover-")), signal };
  try {
    await git(["init", "--quiet", "--template=", "--object-format=sha1"], options);
    return await use(options);
  } finally {
    await rm(options.cwd, { recursive: true, force: true });
  }
}

/** A patch that `git apply` takes. It is cut off after `maxBytes`. */
export function writePatch(steps: FileStep[], maxBytes: number, signal: AbortSignal): Promise<Buffer> {
  const commit = (side: "before" | "after") => [
    `commit refs/heads/${side}\ncommitter - <> 0 +0000\ndata 0\n`,
    ...steps.flatMap(({ name, [side]: file }) =>
      file ? [`M ${file.mode} inline ${quoteName(name)}\ndata ${file.bytes.length}\n`, file.bytes, "\n"] : [],
    ),
  ];
  const input = Buffer.concat([...commit("before"), ...commit("after")].map((part) => Buffer.from(part)));
  return withScratchRepository(signal, async (options) => {
    await git(["fast-import", "--quiet"], { ...options, input });
    const flags = ["-r", "--patch", "--binary", "--full-index", "--no-renames"];
    return git(["diff-tree", ...flags, "before", "after"], { ...options, maxBytes });
  });
}
