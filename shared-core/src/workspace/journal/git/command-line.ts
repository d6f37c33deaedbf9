// Whether a command line accounts for a change. While it ran, the user may have used git in another terminal.
import { shortenRef } from "../../git/refs.ts";

/** The git commands of a line that can write, each as its words. */
export type GitCommands = string[][];

/** The commands that leave each kind of entry in the reflog, besides the one of the same name. */
const ALSO_LOGGED_BY: Record<string, string> = {
  checkout: "switch bisect stash rebase worktree",
  reset: "stash merge rebase cherry-pick revert am pull worktree",
  commit: "merge rebase cherry-pick revert am",
  rebase: "pull",
};
/** These change refs that they do not name. */
const CHANGES_ANY_REF = "fetch pull remote submodule filter-branch filter-repo notes replace";

export const runs = (commands: GitCommands, subcommands: string): boolean =>
  commands.some((words) => subcommands.split(" ").some((name) => words.includes(name)));

/** The commands that never write the index, and those that never write the settings. */
const LEAVES_ALONE = {
  index: /^(tag|branch|push|fetch|remote|config)$/,
  settings: /^(add|commit|tag|stash|merge|rebase|cherry-pick|revert|reset|restore|rm|mv)$/,
};

export const mayWrite = (commands: GitCommands, part: keyof typeof LEAVES_ALONE): boolean =>
  commands.some(([, subcommand = ""]) => !LEAVES_ALONE[part].test(subcommand));

/** Whether every line that was added to a reflog is of a kind that one of the commands writes. */
export function explainsReflog(commands: GitCommands, added: string): boolean {
  const actions = [...added.matchAll(/\t([\w-]+)/g)].map(([, action = ""]) => action.toLowerCase());
  return (
    commands.length > 0 &&
    actions.every((action) => runs(commands, `${action} ${ALSO_LOGGED_BY[action] ?? action}`))
  );
}

/** Whether a command names the ref, also in a refspec, or may reach it through a variable or a pipe. */
export function explainsRef(commands: GitCommands, name: string): boolean {
  const words = commands.flat();
  const named = words.flatMap((word) => word.split(":")).map(shortenRef);
  const unnamed = commands.some((command) => /^-[dD]$|[$`]/.test(command.at(-1) ?? ""));
  return (
    named.includes(shortenRef(name)) ||
    unnamed ||
    words.includes("--update-refs") ||
    runs(commands, CHANGES_ANY_REF)
  );
}

/** Whether a push may have sent this tag. Unlike a branch, a tag leaves no trace of that in the repository. */
export function pushesTag(commands: GitCommands, name: string): boolean {
  const sends = (word: string) =>
    /^--(tags|follow-tags|mirror)$/.test(word) || shortenRef(word) === shortenRef(name);
  return (
    name.startsWith("refs/tags/") && commands.some((words) => words.includes("push") && words.some(sends))
  );
}
