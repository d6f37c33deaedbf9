import { existsSync, lstatSync, writeFileSync } from "node:fs";
import { rm, rmdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isAbandoned } from "./owners.ts";
import {
  childrenOf,
  copiesFolder,
  journalsFolder,
  listStepsUnderWay,
  LOG_FILE,
  makePrivateFolder,
  MAX_AGE_MS,
  PRIVATE_FILE,
  runningFolder,
  sessionFolder,
  sessionsFolder,
  STEP_FILE,
} from "./storage.ts";

const MAX_TOTAL_BYTES = 8 * 1024 ** 3;
const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
/** Kept copies only save time, so they go sooner than the journals. */
const MAX_COPIES_AGE_MS = 7 * DAY_MS;

const statOf = (path: string) => lstatSync(path, { throwIfNoEntry: false });

export async function deleteSession(home: string, sessionId: string): Promise<void> {
  for (const workspace of workspacesOf(home)) {
    const folder = sessionFolder(workspace, sessionId);
    if (!existsSync(folder)) continue;
    await removeSession(folder);
    // They may still hold a file that this session deleted.
    await removeCopies(workspace);
  }
}

/**
 * Deletes old journals, then the least recent until the rest fit. It looks once an hour at most, and spares
 * `current` and whatever was written in the last day, however large, since the user may still want to undo it.
 */
export async function pruneJournals(home: string, current: string): Promise<void> {
  const now = Date.now();
  const marker = join(journalsFolder(home), "pruned");
  if (now - (statOf(marker)?.mtimeMs ?? 0) < HOUR_MS) return;
  makePrivateFolder(journalsFolder(home));
  writeFileSync(marker, `${now}\n`, { mode: PRIVATE_FILE });

  const workspaces = workspacesOf(home);
  const sessions = workspaces
    .flatMap((workspace) => childrenOf(sessionsFolder(workspace)))
    .map((folder) => ({ folder, ...measure(folder) }))
    .sort((a, b) => b.usedMs - a.usedMs);
  let total = 0;
  for (const { folder, bytes, usedMs } of sessions) {
    total += bytes;
    const stale = now - usedMs > MAX_AGE_MS || total > MAX_TOTAL_BYTES;
    if (!stale || folder === current || now - usedMs < DAY_MS) continue;
    await removeSession(folder);
    total -= bytes;
  }
  for (const workspace of workspaces) {
    const usedMs = statOf(runningFolder(workspace))?.mtimeMs ?? 0;
    const isCurrent = sessionsFolder(workspace) === dirname(current);
    if (now - usedMs > MAX_COPIES_AGE_MS && !isCurrent) await removeCopies(workspace);
    for (const running of childrenOf(runningFolder(workspace))) {
      // An unfinished step waits for the next visit to its workspace.
      const waiting = now - (statOf(join(running, STEP_FILE))?.mtimeMs ?? 0) < MAX_AGE_MS;
      if (!waiting && isAbandoned(running, MAX_AGE_MS)) await rm(running, { recursive: true, force: true });
    }
    if (now - (statOf(workspace)?.mtimeMs ?? now) < MAX_AGE_MS) continue;
    for (const folder of [...childrenOf(workspace), workspace]) await rmdir(folder).catch(() => {});
  }
}

/** A session that needs them again makes them again, but a step that is under way could not. */
async function removeCopies(workspace: string): Promise<void> {
  if (listStepsUnderWay(workspace).length === 0)
    await rm(copiesFolder(workspace), { recursive: true, force: true });
}

function workspacesOf(home: string): string[] {
  return childrenOf(journalsFolder(home)).filter((path) => statOf(path)?.isDirectory());
}

function measure(path: string): { bytes: number; usedMs: number } {
  const stat = statOf(path);
  const total = { bytes: stat?.size ?? 0, usedMs: stat?.mtimeMs ?? 0 };
  for (const { bytes, usedMs } of stat?.isDirectory() ? childrenOf(path).map(measure) : []) {
    total.bytes += bytes;
    total.usedMs = Math.max(total.usedMs, usedMs);
  }
  return total;
}

/** The log goes first, so that an interruption leaves no turn without its contents. */
async function removeSession(folder: string): Promise<void> {
  await rm(join(folder, LOG_FILE), { force: true });
  await rm(folder, { recursive: true, force: true });
}
