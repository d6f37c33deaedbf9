import { lstatSync, readFileSync, readlinkSync } from "node:fs";
import { lstat } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, StemError } from "@stemcode/core/base/errors";
import { formatSize, LIMITS } from "@stemcode/core/base/limits";
import { decodeText } from "@stemcode/core/system/encoding";
import { findCommit, type GitOptions, runGit } from "@stemcode/core/workspace";
import { parsePatch, type StructuredPatch } from "diff";
import { git, listGit, type Range } from "./git.ts";

export interface DiffLine {
  mark: "+" | "-" | " ";
  text: string;
  /** Absent for an added line. */
  oldLine?: number;
  /** Absent for a removed line. */
  line?: number;
}

export interface FileDiff {
  path: string;
  /** Differs from `path` after a rename. */
  oldPath: string;
  status: "added" | "deleted" | "renamed" | "modified";
  /** A change of mode, such as `100644 to 100755`. */
  mode?: string;
  /** Why git has no lines to show. */
  opaque?: "binary" | "submodule" | "too large";
  hunks: DiffLine[][];
}

// The user's git settings must not move lines into or out of the diff that the platforms show.
const DIFF_FLAGS = `--no-color --no-relative --find-renames --unified=3 --inter-hunk-context=0
  --diff-algorithm=myers --src-prefix=a/ --dst-prefix=b/`.split(/\s+/);

function toFileDiff(patch: StructuredPatch): FileDiff {
  const { isCreate, isDelete, isRename, isBinary, oldMode, newMode } = patch;
  const [before = "", after = ""] = [patch.oldFileName, patch.newFileName].map((name) => name?.slice(2));
  const hunks = patch.hunks.map(({ oldStart, newStart, lines }) =>
    lines.flatMap((row): DiffLine | [] => {
      const text = row.slice(1).replace(/\r$/, "");
      if (row.startsWith("\\")) return [];
      if (row.startsWith("+")) return { mark: "+", text, line: newStart++ };
      if (row.startsWith("-")) return { mark: "-", text, oldLine: oldStart++ };
      return { mark: " ", text, oldLine: oldStart++, line: newStart++ };
    }),
  );
  const rows = hunks.flat();
  const submodule =
    rows.length > 0 && rows.every(({ text }) => /^Subproject commit [\da-f]{40,}$/.test(text));
  return {
    path: isDelete ? before : after,
    oldPath: isCreate ? after : before,
    status: isCreate ? "added" : isDelete ? "deleted" : isRename ? "renamed" : "modified",
    mode: oldMode && newMode ? `${oldMode} to ${newMode}` : undefined,
    opaque: isBinary ? "binary" : submodule ? "submodule" : undefined,
    hunks,
  };
}

async function diffCommits(commits: string[], options: GitOptions): Promise<FileDiff[]> {
  const maxBytes = LIMITS.editedFile;
  const { ok, stdout, stderr, truncated } = await runGit(["diff", ...DIFF_FLAGS, ...commits, "--"], {
    ...options,
    maxBytes,
  });
  if (!ok) throw new StemError("failed", `git diff failed: ${stderr}`);
  if (truncated)
    throw new StemError("too_large", `The diff is over ${formatSize(maxBytes)}. Review a smaller range.`);
  // The parser would trim a name that ends in a space, unless it is quoted.
  const patch = stdout
    .toString()
    .replace(/\nindex .*\n--- .*\n\+\+\+ .*/g, (header) => header.replace(/ ([ab]\/.* )\t/g, ' "$1"'));
  return patch ? parsePatch(patch).map(toFileDiff) : [];
}

/** A file's text as git would store it, so a link is its target's name. */
export async function readText(path: string): Promise<string | undefined> {
  const stat = await lstat(path).catch((error: unknown) => {
    // A deleted file's folder can have become a file.
    if (!/^ENO(ENT|TDIR)$/.test(codeOf(error) ?? "")) throw error;
  });
  if (stat?.isSymbolicLink()) return readlinkSync(path);
  return stat?.isFile() && stat.size <= LIMITS.editedFile ? decodeText(readFileSync(path)) : undefined;
}

async function diffUntracked(root: string, path: string): Promise<FileDiff> {
  const file = { path, oldPath: path, status: "added" as const, hunks: [] };
  if (path.endsWith("/")) return { ...file, opaque: "submodule" };
  if (lstatSync(join(root, path)).size > LIMITS.editedFile) return { ...file, opaque: "too large" };
  const content = await readText(join(root, path));
  if (content === undefined) return { ...file, opaque: "binary" };
  const lines = content ? content.replace(/\r?\n$/, "").split(/\r?\n/) : [];
  return { ...file, hunks: [lines.map((text, index) => ({ mark: "+", text, line: index + 1 }))] };
}

/** What changed from the merge base to the head or, without a range, what is not committed yet. */
export async function readDiff(range: Range | undefined, options: GitOptions): Promise<FileDiff[]> {
  if (range) return diffCommits([range.mergeBase, range.head], options);
  const start =
    (await findCommit("HEAD", options)) ??
    (await git(["hash-object", "-t", "tree", "--stdin"], options)).trim();
  const [files, untracked] = await Promise.all([
    diffCommits([start], options),
    listGit(["ls-files", "-z", "--others", "--exclude-standard"], options),
  ]);
  for (const path of untracked) files.push(await diffUntracked(options.cwd, path));
  return files;
}
