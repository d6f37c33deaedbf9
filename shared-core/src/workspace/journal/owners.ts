// Several StemCode processes share one checkout's journal. What one of them holds is named after it.
import { randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { hostname } from "node:os";
import { basename, join } from "node:path";
import { whileLocked } from "../../system/lock.ts";
import { hasEnded, type NamedProcess, parseProcessName, processName } from "../../system/process-name.ts";
import { digest } from "./storage.ts";

const HOUR_MS = 3_600_000;

export function createOwnerName(): string {
  return `${processName()}@${randomBytes(4).toString("hex")}`;
}

function parseOwnerName(name: string): NamedProcess {
  if (name.includes("@")) return parseProcessName(name);
  // Format 1 wrote `PID-HOSTHASH-START-RANDOM`.
  const [pid, host] = name.split("-");
  return { pid: Number(pid), otherHost: host === digest(hostname()).slice(0, 8) ? undefined : host };
}

/**
 * Whether the process that this file or folder is named after has ended. Age decides for a process on another
 * machine, and for an id that was given out again.
 */
export function isAbandoned(path: string, maxAgeMs: number): boolean {
  const stat = statSync(path, { throwIfNoEntry: false });
  return (stat && Date.now() - stat.mtimeMs > maxAgeMs) || hasEnded(parseOwnerName(basename(path)));
}

/**
 * Runs under the checkout's write lock, which every session and process shares. Hold it for an edit, a revert or a
 * recovery, and never while a command runs or a person decides. It is not re-entrant.
 */
export function withLock<T>(journalFolder: string, run: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  const explain = ({ pid, otherHost }: NamedProcess) =>
    `Another StemCode session (process ${pid}${otherHost ? ` on ${otherHost}` : ""}) is still writing in this folder. Try again when it has finished.`;
  return whileLocked(join(journalFolder, "write"), run, { signal, staleAfterMs: HOUR_MS / 6, explain });
}
