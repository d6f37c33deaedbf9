// Stages and commits inside the sandbox, since filters and hooks are the repository's own programs.
import { join } from "node:path";
import { listEntries } from "../system/list-entries.ts";
import { messageOf } from "../base/errors.ts";
import { listNames } from "../base/list-names.ts";
import { makeVisible } from "../base/visible-text.ts";
import type { Shell } from "../shell/shell.ts";
import { openRepository } from "../workspace/git/repository.ts";
import { readGit } from "../workspace/git/run-git.ts";
import type { DirtyFile } from "../workspace/git/status.ts";
import { quoteForPowerShell, singleQuote } from "../base/quote.ts";
import type { Candidate } from "./check-files.ts";

export type CommitResult =
  | { type: "made"; commit: string; subject: string }
  | { type: "failed"; reason: string };

const MAX_MESSAGE_CHARACTERS = 2000;
/** Well within the shortest limit on a command line, which is Windows's. */
const MAX_NAMES_CHARACTERS = 6000;
const UNSTAGE_MS = 30_000;

export const cleanMessage = (text: string): string =>
  makeVisible(text).trim().slice(0, MAX_MESSAGE_CHARACTERS);

export async function makeCommit(
  shell: Shell,
  { top, files, staged }: { top: string; files: Candidate[]; staged: DirtyFile[] },
  text: string,
  signal: AbortSignal,
): Promise<CommitResult> {
  const message = cleanMessage(text);
  const chosen = new Set(files.map(({ name }) => name));
  // What is staged and not chosen stays staged.
  const only = staged.every(({ name }) => chosen.has(name)) ? "" : ` --only -- ${inBatches(files).join(" ")}`;
  // With `--only`, git reads each file from the disk, and so would track it again.
  const untracked = only ? files.filter((file) => file.untrackedIn) : [];
  if (untracked.length > 0) {
    const [removed, others] = [untracked, staged.filter(({ name }) => !chosen.has(name))].map((list) =>
      listNames(list.map(({ name }) => name)),
    );
    return {
      type: "failed",
      reason: `git cannot stop tracking ${removed} in a commit that leaves ${others} staged`,
    };
  }
  const readHead = () => readGit(["rev-parse", "--short", "HEAD"], { cwd: top });
  const [before, inert] = await Promise.all([readHead(), runsNoPrograms(top)]);

  async function git(line: string, until: AbortSignal): Promise<void> {
    const { exitCode, output } = await shell.runTrusted(`git ${line}`, {
      cwd: top,
      writesGit: true,
      inert,
      signal: until,
    });
    const lastLines = output.trim().split("\n").slice(-10).join("\n");
    if (exitCode !== 0) throw new Error(`git ${line.split(" ")[0]} failed${lastLines && `: ${lastLines}`}`);
  }

  let failure = "git made no commit";
  try {
    // Git refuses to add a file whose removal is already staged.
    const toAdd = files.filter((file) => !file.staged || file.indexId || file.status !== "deleted");
    for (const names of inBatches(toAdd)) await git(`add -- ${names}`, signal);
    await git(`commit --quiet -m ${quote(message)}${only}`, signal);
  } catch (error) {
    failure = signal.aborted ? "it was interrupted" : messageOf(error);
  }
  // A post-commit hook can still fail or be interrupted once the commit stands.
  const commit = await readHead();
  if (commit && commit !== before) return { type: "made", commit, subject: message.split("\n")[0] ?? "" };
  // What was not staged before must not be now. If the shell cannot run, nothing got staged either.
  for (const names of inBatches(files.filter((file) => !file.staged)))
    await git(`reset --quiet -- ${names}`, AbortSignal.timeout(UNSTAGE_MS)).catch(() => {});
  return { type: "failed", reason: failure };
}

/** Whether a commit would run no hook, filter or monitor, and so can be made where there is no sandbox. */
async function runsNoPrograms(top: string): Promise<boolean> {
  const repository = openRepository(top);
  const settings = await readGit(["config", "--list", "--show-scope"], { cwd: top });
  if (!repository || settings === undefined) return false;
  // The scope `command` holds only what `readGit` itself switches off.
  const program =
    /^(?!command)\w+\t(core\.hookspath|core\.fsmonitor=(?!true$|false$)|hook\.|filter\.(?!lfs\.))/m;
  const hooks = listEntries(join(repository.commonDir, "hooks"));
  return !program.test(settings) && hooks.every(({ name }) => name.endsWith(".sample"));
}

const quote = process.platform === "win32" ? quoteForPowerShell : singleQuote;

/** The files as git's arguments, split over as many command lines as they need. */
function inBatches(files: DirtyFile[]): string[] {
  const lines: string[] = [];
  for (const word of files.map(({ name }) => quote(`:(top,literal)${name}`))) {
    const fits = lines.length > 0 && (lines.at(-1)?.length ?? 0) + word.length < MAX_NAMES_CHARACTERS;
    lines.push(fits ? `${lines.pop()} ${word}` : word);
  }
  return lines;
}
