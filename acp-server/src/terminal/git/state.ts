// What the sidebar shows. Reading it runs nothing that the repository configures.
import { demandGit, readGit, runGit, splitRecords } from "@stemcode/core/workspace";

export interface FileRow {
  type: "staged" | "changed";
  /** Relative to the top. */
  path: string;
  /** Git's letter: `?` is untracked and `U` in conflict. */
  code: string;
}

export interface CommitRow {
  type: "commit";
  id: string;
  subject: string;
}

export interface GitState {
  /** Undefined on a detached HEAD. */
  branch?: string;
  upstream?: string;
  ahead: number;
  behind: number;
  staged: FileRow[];
  changed: FileRow[];
  commits: CommitRow[];
}

const LARGEST_DIFF = 512 * 1024;

export async function readState(cwd: string, signal: AbortSignal): Promise<GitState> {
  const args = ["status", "--porcelain=v2", "--branch", "-z", "--no-renames", "--untracked-files=all"];
  const [status, log] = await Promise.all([
    demandGit(args, { cwd, signal }),
    readGit(["log", "-10", "--format=%h %s"], { cwd, signal }),
  ]);
  const rows = splitRecords(status).map((row) => row.split(" "));
  const header = (name: string) =>
    rows.find(([kind, key]) => kind === "#" && key === `branch.${name}`)?.slice(2) ?? [];
  const [branch] = header("head");
  const [ahead = 0, behind = 0] = header("ab").map((count) => Math.abs(Number(count)));
  const staged: FileRow[] = [];
  const changed: FileRow[] = [];
  for (const fields of rows) {
    const [kind, [inIndex = ".", inTree = "."] = ""] = fields;
    const path = fields.slice(kind === "?" ? 1 : kind === "u" ? 10 : 8).join(" ");
    if (kind === "?" || kind === "u") changed.push({ type: "changed", path, code: kind.toUpperCase() });
    if (kind === "1" && inIndex !== ".") staged.push({ type: "staged", path, code: inIndex });
    if (kind === "1" && inTree !== ".") changed.push({ type: "changed", path, code: inTree });
  }
  const commits = (log ? log.split("\n") : []).map((line): CommitRow => {
    const [id = "", ...words] = line.split(" ");
    return { type: "commit", id, subject: words.join(" ") };
  });
  const upstream = header("upstream")[0];
  return {
    branch: branch === "(detached)" ? undefined : branch,
    upstream,
    ahead,
    behind,
    staged,
    changed,
    commits,
  };
}

/** A file's changes, or a commit, as git prints them. */
export async function readPatch(cwd: string, row: FileRow | CommitRow, signal: AbortSignal): Promise<string> {
  const args =
    row.type === "commit"
      ? ["show", "--no-color", "--format=%h %an, %ar%n%n%B", row.id, "--"]
      : row.code === "?"
        ? ["diff", "--no-color", "--no-index", "--", "/dev/null", `./${row.path}`]
        : [
            "diff",
            "--no-color",
            ...(row.type === "staged" ? ["--cached"] : []),
            "--",
            `:(literal)${row.path}`,
          ];
  const { stdout, stderr, truncated } = await runGit(args, { cwd, signal, maxBytes: LARGEST_DIFF });
  return (stdout.toString() || stderr) + (truncated ? "\n… the rest is too long to show" : "");
}
