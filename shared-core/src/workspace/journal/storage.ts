// Where journals live: HOME/journal/v1/CHECKOUT/{sessions/ID, running/OWNER, copies, write.lock}.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { parseJson } from "../../base/fallible.ts";
import { findCheckout } from "../../config/checkout.ts";
import { readEntries } from "../../system/list-entries.ts";

/** A journal holds the true bytes of secret files too. */
export const PRIVATE_FILE = 0o600;

/** A journal that was not added to for this long is deleted. */
export const MAX_AGE_MS = 30 * 24 * 3_600_000;

export const LOG_FILE = "log.jsonl";
export const STEP_FILE = "step.json";

/** The last part is the version of everything that is stored below it. */
export function journalsFolder(home: string): string {
  return join(home, "journal", "v1");
}

export function workspaceFolder(home: string, root: string): string {
  return join(journalsFolder(home), findCheckout(home, root).id);
}

export function sessionsFolder(workspace: string): string {
  return join(workspace, "sessions");
}

/** Holds a folder for each open session that has written, with its baseline and the step that it is on. */
export function runningFolder(workspace: string): string {
  return join(workspace, "running");
}

/** The folders in `running` whose step has begun and is not yet recorded. */
export function listStepsUnderWay(workspace: string): string[] {
  return childrenOf(runningFolder(workspace)).filter((running) => existsSync(join(running, STEP_FILE)));
}

/** Holds the copies of large and ignored files, which all sessions in the checkout share. */
export function copiesFolder(workspace: string): string {
  return join(workspace, "copies");
}

export function sessionFolder(workspace: string, sessionId: string): string {
  return join(sessionsFolder(workspace), /^[\w-]{1,100}$/.test(sessionId) ? sessionId : digest(sessionId));
}

export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** The paths in a folder that may not exist. */
export function childrenOf(folder: string): string[] {
  return readEntries(folder).map(({ name }) => join(folder, name));
}

export function digest(data: Uint8Array | string): string {
  return createHash("sha256").update(data).digest("hex");
}

/** The records of a JSON Lines text. A line that a crash cut short was never acted on, so it is dropped. */
export function parseLines<Line>(text: string): Line[] {
  return text.split("\n").flatMap((line) => (line && parseJson<Line>(line)) || []);
}
