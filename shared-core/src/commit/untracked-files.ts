// The files that the agent took out of git and left on the disk. Their removal is committed, and never their content.
import { join } from "node:path";
import { runGit, splitRecords } from "../workspace/git/run-git.ts";
import type { DirtyFile } from "../workspace/git/status.ts";
import type { AgentFile, StagedEntry } from "../workspace/journal/authorship.ts";
import { inspect } from "../workspace/journal/version.ts";
import type { Candidate } from "./check-files.ts";

export async function findUntracked(
  top: string,
  staged: DirtyFile[],
  byAgent: Map<string, StagedEntry>,
  changed: AgentFile[],
  signal: AbortSignal,
): Promise<Candidate[]> {
  const removed = staged.flatMap((file): Candidate | [] => {
    const [path, entry] = [join(top, file.name), byAgent.get(file.name)];
    if (file.indexId || entry?.lines !== "" || !inspect(path)) return [];
    return {
      ...file,
      path,
      status: "deleted",
      untrackedIn: entry.turnId,
      finished: entry.finished,
      declined: entry.declined,
      uncertain: false,
      unnamed: false,
      sources: [],
      copiedFrom: [],
      fromUncovered: false,
      readTexts: async () => ["", ""],
    };
  });
  if (removed.length === 0) return [];
  const input = removed.map(({ name }) => `./${name}\0`).join("");
  const { stdout } = await runGit(["check-ignore", "-z", "--stdin"], { cwd: top, input, signal });
  const ignored = new Set(splitRecords(stdout).map((name) => join(top, name)));
  // One that the agent also wrote, as after `git rm`, is an ordinary change unless git now ignores it.
  const written = new Set(changed.map(({ path }) => path));
  return removed.filter(({ path }) => ignored.has(path) || !written.has(path));
}
