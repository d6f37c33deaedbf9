// An agent may be limited to paths such as `*.md`, which no sandbox can express. What its command changes elsewhere
// is recorded as a turn of its own and undone at once, so `/redo` still brings it back.
import { isWithin } from "../path-policy.ts";
import type { SessionLog } from "./session-log.ts";
import { type Change, isFolderChange } from "./version.ts";

/** The paths that one command has to keep to. */
export interface Bounds {
  includes(path: string): boolean;
  /** The turn to record the other changes in. */
  strayTurnId: string;
  /** Told which files were changed outside them: those that are back as they were, and those that are not. */
  onStray(files: { reverted: string[]; remaining: string[] }): void;
}

export function splitStrays(changes: Change[], bounds?: Bounds): { allowed: Change[]; strays: Change[] } {
  if (!bounds) return { allowed: changes, strays: [] };
  // What may be someone else's is never reverted without asking.
  const inside = new Set(changes.filter(({ path, uncertain }) => uncertain || bounds.includes(path)));
  const isAllowed = (change: Change) =>
    inside.has(change) ||
    (isFolderChange(change) && [...inside].some(({ path }) => isWithin(change.path, path)));
  return { allowed: changes.filter(isAllowed), strays: changes.filter((change) => !isAllowed(change)) };
}

/** `undo` gives the paths that it had to leave alone. */
export async function revertStrays(
  log: SessionLog,
  bounds: Bounds,
  undo: (turnId: string) => Promise<string[]>,
): Promise<void> {
  const changes = [...(log.read().turns.get(bounds.strayTurnId)?.files.values() ?? [])];
  if (changes.length === 0) return;
  const files = changes.filter((change) => !isFolderChange(change)).map(({ path }) => path);
  const remaining = await undo(bounds.strayTurnId).catch(() => files);
  if (files.length > 0)
    bounds.onStray({ reverted: files.filter((path) => !remaining.includes(path)), remaining });
}
