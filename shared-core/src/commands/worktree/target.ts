import { StemError } from "../../base/errors.ts";
import { sweep } from "../../worktree/clean-up.ts";
import { listWorktrees, readRecord, type Worktree } from "../../worktree/record.ts";
import type { WorktreeAccess } from "../../worktree/session.ts";
import type { SessionControl } from "../command.ts";

/** One use of `/worktree`. `words` are those after the subcommand. */
export interface Call {
  control: SessionControl;
  access: WorktreeAccess;
  checkoutRoot: string;
  words: string[];
  signal: AbortSignal;
}

/** A name is free again after a clean-up, while the session that had it can still go on. So two may share one. */
function findNamed({ control, access, checkoutRoot, words }: Call): Worktree | undefined {
  const isNamed = ({ name }: Worktree) => name.toLowerCase() === words[0]?.toLowerCase();
  if (access.own && isNamed(access.own.worktree)) return access.own.worktree;
  const named = listWorktrees(control.home, checkoutRoot).filter(isNamed);
  const withFiles = named.filter((worktree) => readRecord(worktree).copied);
  if (withFiles.length < 2) return withFiles[0] ?? named.at(-1);
  throw new StemError(
    "usage",
    `${withFiles.length} worktrees are named ${words[0]}. Run this in the session of the one that you mean; \`/worktree list\` shows them.`,
  );
}

/** The worktree that the first word names, or else the session's own, or else the only one. */
export async function findTarget(
  call: Call,
  isArgument: (word: string) => boolean,
): Promise<{ worktree: Worktree; rest: string[] }> {
  const { control, access, checkoutRoot, words } = call;
  const named = findNamed(call);
  const rest = named ? words.slice(1) : words;
  const stray = rest.find((word) => !isArgument(word));
  if (stray !== undefined)
    throw new StemError(
      "usage",
      `"${stray}" is not the name of a worktree here. \`/worktree list\` shows them.`,
    );
  const chosen = named ?? access.own?.worktree;
  if (chosen) return { worktree: chosen, rest };
  const all = await sweep(control.home, checkoutRoot);
  if (all.length === 1) return { worktree: all[0]!, rest };
  throw new StemError(
    "usage",
    all.length === 0
      ? "There are no worktrees. Start one with `/worktree new [name]`."
      : `Name one of the worktrees: ${all.map(({ name }) => name).join(", ")}.`,
  );
}
