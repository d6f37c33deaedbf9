// Every revert, of a hunk or of several turns, is planned and logged in full before a file is touched.
import { randomUUID } from "node:crypto";
import { StemError } from "../../base/errors.ts";
import type { PathPolicy } from "../path-policy.ts";
import { isDiskFull } from "./file-bytes.ts";
import { isOpenSkip, moveGitChanges } from "./git/turn-git.ts";
import { reviewsAfterRedo } from "./hunks.ts";
import { applyMoves, type MoveResults, reverseMove } from "./moves.ts";
import { type ObjectStore, openObjectStore } from "./object-store.ts";
import { withLock } from "./owners.ts";
import { type PlanOptions, planRevert, type Target } from "./plan-revert.ts";
import type { SessionLog } from "./session-log.ts";
import type { Revert, RevertPlan } from "./turns.ts";
import { removeLeftovers } from "./steps.ts";
import type { LoggedTurn, WorkspaceJournal } from "./workspace-journal.ts";

export interface LoggedRevert {
  log: SessionLog;
  revert: Revert;
}

export type RevertRequest = Pick<RevertPlan, "group" | "by" | "wholeTurn" | "part" | "scope" | "git"> &
  PlanOptions;

/** The copies that a revert makes may be all that is left of a file. */
const safeStoreOf = (log: SessionLog) => openObjectStore(log.folder, { flush: true });

/** Under another name, a secret or hidden file would be neither. */
export function mayCopy(paths: PathPolicy, path: string): boolean {
  const { secret, hidden } = paths.classify(path);
  return !secret && !hidden;
}

/** Takes the lock that the other functions here need. Once begun it runs to the end: half a turn is of no use. */
export async function whileReverting<T>(
  journal: WorkspaceJournal,
  run: () => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  signal?.throwIfAborted();
  try {
    await journal.recover();
    return await withLock(journal.folder, run, signal);
  } catch (error) {
    if (!isDiskFull(error)) throw error;
    const message =
      "The disk is full. Free some space and try again, which carries on with the same changes.";
    throw new StemError("storage", message, { cause: error });
  }
}

export async function revertFiles(
  { log, turn }: LoggedTurn,
  targets: Target[],
  request: RevertRequest,
): Promise<MoveResults> {
  const { group, by, wholeTurn, part, scope, onConflict } = request;
  const store = safeStoreOf(log);
  const { moves, blocked, partial } = await planRevert(store, turn, targets, request);
  if (moves.length === 0 && !wholeTurn) return { done: [], skipped: blocked, stayed: [] };
  const [id, at] = [randomUUID(), Date.now()];
  const plan: RevertPlan = { id, group, turnId: turn.id, by, at, wholeTurn, part, scope, partial, moves };
  if (request.git?.length) plan.git = request.git;
  log.append({ type: "revert", plan });
  const results = await settle(log, store, plan, "undone", onConflict);
  return { ...results, skipped: [...blocked, ...results.skipped] };
}

/** Finishes a revert that a crash cut short. */
export function finishRevert({ log, revert }: LoggedRevert): Promise<MoveResults> {
  removeLeftovers(revert.moves.map(({ path }) => path));
  return settle(log, safeStoreOf(log), revert, "undone");
}

export function redoRevert({ log, revert }: LoggedRevert): Promise<MoveResults> {
  if (revert.state === "unfinished") removeLeftovers(revert.moves.map(({ path }) => path));
  log.append({ type: "redo", id: revert.id });
  return settle(log, safeStoreOf(log), revert, "redone");
}

async function settle(
  log: SessionLog,
  store: ObjectStore,
  { id, turnId, moves, partial, git: changes }: RevertPlan,
  state: "undone" | "redone",
  onConflict?: PlanOptions["onConflict"],
): Promise<MoveResults> {
  const directed = state === "undone" ? moves : moves.map(reverseMove);
  const direction = state === "undone" ? "undo" : "redo";
  const git = await moveGitChanges(log.folder, changes, direction, { force: onConflict === "overwrite" });
  const results = await applyMoves(store, directed);
  const skipped = [
    ...results.skipped.map(({ path }) => path),
    ...results.stayed,
    ...git.skipped.map(({ change }) => change.id),
  ];
  // A redo that failed to write stays open, so that the next one tries those files again.
  const retries =
    state === "redone" &&
    (results.skipped.some(({ reason }) => isTemporary(reason)) || git.skipped.some(({ failed }) => failed));
  const isOpen =
    onConflict !== "leave" && (partial || results.skipped.length > 0 || git.skipped.some(isOpenSkip));
  if (retries) return { ...results, git };
  const left = new Set(skipped);
  const redone = state === "redone" ? moves.filter(({ path }) => !left.has(path)) : [];
  const reviews = reviewsAfterRedo(store, log.read().turns.get(turnId), redone);
  log.append({
    type: "settled",
    id,
    state,
    skipped,
    partial: isOpen,
    git: changes && git.done,
    ...(reviews.length > 0 && { reviews }),
  });
  return { ...results, git };
}

function isTemporary(reason: MoveResults["skipped"][number]["reason"]): boolean {
  return reason === "uncopied" || typeof reason === "object";
}

/** The reverts that `/redo` can take back, oldest first: the session's own or, in a new session, the workspace's. */
export function revertsInReach(journal: WorkspaceJournal): LoggedRevert[] {
  const all = journal
    .logs()
    .flatMap((log) => log.read().reverts.map((revert) => ({ log, revert })))
    .sort((a, b) => a.revert.at - b.revert.at);
  const own = all.filter(({ log, revert }) => log === journal.own || revert.by === journal.sessionId);
  const reach = journal.own.read().turns.size > 0 ? own : all;
  return reach.filter(({ revert }) => revert.state !== "redone");
}
