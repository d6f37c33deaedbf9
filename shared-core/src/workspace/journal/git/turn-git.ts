// The git half of undoing a turn: which changes to take back, and what to tell the user about them.
import { makeVisible } from "../../../base/visible-text.ts";
import { escapeMarkdown } from "../../../protocol/markdown.ts";
import { openGitChanges, type RevertPlan, type Turn } from "../turns.ts";
import type { LoggedTurn } from "../workspace-journal.ts";
import { describeGitChanges, type GitChange } from "./change.ts";
import type { GitMoves, GitSkip, MoveOptions } from "./move-git.ts";

/** An auto-commit that an undo can remove. */
export interface Removal {
  /** The newest turn that went into it. */
  turnId: string;
  changes: GitChange[];
}

/** Loads the rest only for a turn that touched git. */
export async function moveGitChanges(
  session: string,
  changes: readonly GitChange[] | undefined,
  direction: "undo" | "redo",
  options?: MoveOptions,
): Promise<GitMoves> {
  if (!changes?.length) return { done: [], skipped: [] };
  return (await import("./move-git.ts")).moveGit(session, changes, direction, options);
}

export function selectGitChanges(turn: Turn, scope: RevertPlan["scope"], removal?: Removal): GitChange[] {
  const open = scope === "edits" ? [] : openGitChanges(turn);
  return [
    ...open.filter(({ uncertain }) => !(uncertain && scope === "certain")),
    ...(removal?.turnId === turn.id ? removal.changes : []),
  ];
}

/** Undefined unless the newest auto-commit of these turns, given newest first, is still on top and not pushed. */
export async function findRemoval(turns: LoggedTurn[], root: string): Promise<Removal | undefined> {
  const logged = turns.find(({ turn }) => turn.commit);
  if (!logged?.turn.commit) return undefined;
  const { planCommitRemoval } = await import("./commit-removal.ts");
  const changes = await planCommitRemoval(logged.log.folder, root, logged.turn.commit);
  const { done, skipped } = await moveGitChanges(logged.log.folder, changes, "undo", { dryRun: true });
  const isPossible = done.length > 0 && !skipped.some(({ change }) => change.kind === "ref");
  return isPossible ? { turnId: logged.turn.id, changes } : undefined;
}

/** What undoing these turns, given newest first, would do. */
export async function previewGit(
  turns: LoggedTurn[],
  select: (logged: LoggedTurn) => GitChange[],
  force: boolean,
): Promise<GitMoves> {
  const all: GitMoves[] = [];
  for (const log of new Set(turns.map((logged) => logged.log))) {
    const changes = turns
      .filter((logged) => logged.log === log)
      .reverse()
      .flatMap(select);
    all.push(await moveGitChanges(log.folder, changes, "undo", { dryRun: true, force }));
  }
  return joinGitMoves(all);
}

export function joinGitMoves(all: (GitMoves | undefined)[]): GitMoves {
  return {
    done: all.flatMap((moves) => moves?.done ?? []),
    skipped: all.flatMap((moves) => moves?.skipped ?? []),
  };
}

/** Whether another try, or the user's word, could still undo it. */
export const isOpenSkip = ({ canForce, failed }: GitSkip): boolean => canForce || failed === true;

/** A commit's subject or a branch's name is the command's text, and must not become markup. */
export const toMarkdown = (sentence: string): string => escapeMarkdown(makeVisible(sentence));

export const listGitRows = (changes: readonly GitChange[]): string[] =>
  describeGitChanges(changes).map(toMarkdown);

export function describeGitSkip({ change, reason, failed }: GitSkip): string {
  const why =
    change.kind === "push"
      ? "Undo never changes a remote"
      : failed
        ? `Undoing it failed: ${reason}`
        : `It stays, because ${reason}`;
  return toMarkdown(`${change.summary}. ${why.replace(/\.$/, "")}.`);
}
