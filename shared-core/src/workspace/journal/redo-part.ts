// Redo for one turn, file or hunk. Unlike `/redo` it can take back any revert, not only the latest.
import type { ChangeDecision } from "../../protocol/changes.ts";
import type { RevertOutcome } from "../../protocol/executor.ts";
import type { PathPolicy } from "../path-policy.ts";
import { revertsHunk } from "./hunks.ts";
import { findTarget, isFolderMove, type MoveResults, reverseMove, type Skip } from "./moves.ts";
import type { ObjectStore } from "./object-store.ts";
import { createPacer } from "./pacer.ts";
import { describeSkip, listRows, REDONE, reportMoves } from "./report.ts";
import { redoRevert } from "./revert.ts";
import { isUndone, type Revert, type TurnFile } from "./turns.ts";
import { readVersion, type Version } from "./version.ts";
import type { LoggedTurn } from "./workspace-journal.ts";

/** The reverts that each Redo of a turn would take back, oldest first. */
export interface Redos {
  ofTurn(): Revert[];
  ofFile(file: TurnFile): Revert[];
  ofHunk(file: TurnFile, at: number): Revert[];
}

export function findRedos({ log, turn }: LoggedTurn): Redos {
  const reverts = log
    .read()
    .reverts.filter(({ turnId, state }) => turnId === turn.id && state !== "redone")
    // A try that got nowhere, or only saved a copy, has nothing to put back.
    .filter(({ moves, git }) => git?.length || moves.some(({ reviews }) => reviews));
  const parts = reverts.filter(({ part }) => part);
  const movesOf = ({ moves }: Revert, file: TurnFile) => moves.filter(({ path }) => path === file.path);
  // What is reverted only because each of its parts was comes back with all of them.
  return {
    ofTurn() {
      const latest = reverts.findLast(({ part }) => !part);
      if (latest) return reverts.filter(({ group }) => group === latest.group);
      return isUndone(turn) ? parts : [];
    },
    ofFile(file) {
      const own = parts.filter((revert) => movesOf(revert, file).length > 0);
      const latest = own.findLast(({ part }) => part === "file");
      return latest ? [latest] : file.review.state === "reverted" ? own : [];
    },
    ofHunk: (file, at) =>
      parts
        .filter(
          (revert) => revert.part === "hunk" && movesOf(revert, file).some((move) => revertsHunk(move, at)),
        )
        .slice(-1),
  };
}

/** The files that a redo would have to leave, and whether it could put back any other. */
async function previewRedo(
  store: ObjectStore,
  reverts: Revert[],
): Promise<{ blocked: Skip[]; hasRest: boolean }> {
  const expected = new Map<string, Version>();
  const blocked = new Map<string, Skip>();
  const pacer = createPacer();
  for (const move of reverts.toReversed().flatMap(({ moves }) => moves.map(reverseMove))) {
    if (pacer.due()) await pacer.pause();
    if (isFolderMove(move)) continue;
    const { path } = move;
    const to = findTarget(store, move, expected.get(path) ?? readVersion(store, path));
    if (typeof to === "string") blocked.set(path, { path, reason: to });
    else expected.set(path, to);
  }
  return { blocked: [...blocked.values()], hasRest: [...expected.keys()].some((path) => !blocked.has(path)) };
}

/** A redo is used up even where it meets a conflict, so with one it does nothing until the user has agreed. */
export async function redoPart(
  paths: PathPolicy,
  { log }: LoggedTurn,
  reverts: Revert[],
  { onConflict }: ChangeDecision,
): Promise<RevertOutcome> {
  const { blocked, hasRest } = await previewRedo(log.store, reverts);
  if (blocked.length > 0 && onConflict !== "leave") {
    const rows = listRows(blocked.map((skip) => describeSkip(paths, skip)));
    return {
      message: `Nothing was put back yet, because of:\n\n${rows}\n\nIt can be once those files are as they were after the undo. If you undid an earlier turn too, redo that one first.`,
      conflicts: blocked.map(({ path }) => path),
      ...(hasRest && { choices: [{ label: "Put back only the rest", onConflict: "leave" }] }),
    };
  }
  const results: MoveResults[] = [];
  for (const revert of reverts.toReversed()) results.push(await redoRevert({ log, revert }));
  return reportMoves(paths, results, REDONE);
}
