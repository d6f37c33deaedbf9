import { StemError } from "../../base/errors.ts";
import { sweep } from "../../worktree/clean-up.ts";
import { listWorktrees, type Worktree } from "../../worktree/record.ts";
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

/** The worktree that the first word names, or else the session's own, or else the only one. */
export async function findTarget(
  { control, access, checkoutRoot, words }: Call,
  isArgument: (word: string) => boolean,
): Promise<{ worktree: Worktree; rest: string[] }> {
  const named = listWorktrees(control.home, checkoutRoot).findLast(
    ({ name }) => name.toLowerCase() === words[0]?.toLowerCase(),
  );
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
