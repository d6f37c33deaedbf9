// Reads and writes single entries of git's index, so that the rest of what is staged stays as it is.
import { mkdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { inTemporaryFolder } from "../../system/temporary-folder.ts";
import { entriesOf, isBlob, readIndex } from "./index-file.ts";
import { splitLines } from "./refs.ts";
import { demandGit, type GitOptions, splitRecords } from "./run-git.ts";

/**
 * What the index holds for each path: a line `FLAG MODE ID STAGE`, or several for a conflict. The flags are those of
 * `git ls-files -v`, and `N` for a file that `git add -N` announced. Names are Latin-1, which keeps every byte.
 */
export type Staged = Map<string, string>;

const toBytes = (records: string[]) => Buffer.from(records.map((record) => `${record}\0`).join(""), "latin1");

/** The index of the git folder that `git` names. */
export async function readStaged(git: GitOptions, commonDir: string): Promise<Staged> {
  const output = await demandGit(["ls-files", "--stage", "-v", "-z"], git);
  const staged: Staged = new Map();
  for (const record of output.toString("latin1").split("\0").slice(0, -1)) {
    const tab = record.indexOf("\t");
    const name = record.slice(tab + 1);
    const earlier = staged.get(name);
    staged.set(name, earlier ? `${earlier}\n${record.slice(0, tab)}` : record.slice(0, tab));
  }
  // No git command prints this flag. Only an index of version 3 or 4 can have it.
  const index = readIndex({ top: git.cwd, gitDir: git.cwd, commonDir });
  for (const entry of index && index.bytes.readUInt32BE(4) > 2 ? entriesOf(index) : []) {
    const name = entry.intentToAdd && Buffer.from(entry.name).toString("latin1");
    if (name && staged.has(name)) staged.set(name, `N${staged.get(name)?.slice(1)}`);
  }
  return staged;
}

/** The ids of the files' contents in one path's lines. A submodule's commit is in another repository. */
export function listBlobs(lines: string): string[] {
  return splitLines(lines).flatMap((line) => {
    const [, mode, id = ""] = line.split(" ");
    return mode === "160000" || isBlob(Buffer.alloc(0), id) ? [] : id;
  });
}

/** The ids of what is staged and differs from `commit`. Only the index keeps these from garbage collection. */
export async function listUncommitted(git: GitOptions, commit: string): Promise<Set<string>> {
  const records = splitRecords(await demandGit(["diff-index", "--cached", "-z", commit, "--"], git));
  return new Set(records.flatMap((record, at) => (at % 2 === 0 ? (record.split(" ")[3] ?? []) : [])));
}

/** Sets these paths' entries. An empty text removes the path. */
export async function writeStaged(git: GitOptions, entries: Staged): Promise<void> {
  const all = [...entries];
  const format = await demandGit(["rev-parse", "--show-object-format"], git);
  const idLength = format.includes("sha256") ? 64 : 40;
  const flagged = (flag: RegExp) => all.filter(([, lines]) => flag.test(lines)).map(([name]) => name);
  const input = toBytes([
    ...all.map(([name]) => `0 ${"0".repeat(idLength)}\t${name}`),
    ...all.flatMap(([name, lines]) =>
      lines.startsWith("N") ? [] : splitLines(lines).map((line) => `${line.slice(2)}\t${name}`),
    ),
  ]);
  await demandGit(["update-index", "-z", "--index-info"], { ...git, input });
  for (const [option, flag] of [
    ["--skip-worktree", /^[Ss]/],
    ["--assume-unchanged", /^[hs]/],
  ] as const) {
    const names = flagged(flag);
    if (names.length > 0)
      await demandGit(["update-index", option, "-z", "--stdin"], { ...git, input: toBytes(names) });
  }
  const announced = flagged(/^N/);
  if (announced.length > 0) await announce(git, announced);
}

/** `git add -N` wants to see each file, so it is shown empty ones in a scratch folder. */
async function announce(git: GitOptions, names: string[]): Promise<void> {
  await inTemporaryFolder(join(tmpdir(), "stemcode-index-"), async (tree) => {
    for (const name of names) {
      const path = join(tree, Buffer.from(name, "latin1").toString());
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, "");
    }
    await demandGit(["add", "-N", "--force", "--pathspec-from-file=-", "--pathspec-file-nul"], {
      cwd: tree,
      env: { ...git.env, GIT_WORK_TREE: tree, GIT_LITERAL_PATHSPECS: "1" },
      input: toBytes(names),
    });
  });
}
