// A lock between processes. It is a folder, in which each contender writes a claim that is named after its process.
import { existsSync, mkdirSync, readdirSync, rmdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, StemError } from "../base/errors.ts";
import { hasEnded, type NamedProcess, parseProcessName, processName } from "./process-name.ts";

/** Longer than the slowest holder, which waits 30 s for a sign-in service. */
const WAIT_MS = 45_000;

export interface WaitOptions {
  signal?: AbortSignal;
  /** A claim of this age is dropped even if its process may be alive, as one on another machine always may be. */
  staleAfterMs?: number;
  /** The message for when the wait runs out. */
  explain?: (holder: NamedProcess) => string;
}

/**
 * Takes the lock if it is free. Each contender writes its own claim before it looks for others, so two can never
 * both win, even when they clear a dead process's claim together. It is not re-entrant.
 */
function tryLock(
  folder: string,
  staleAfterMs = Infinity,
): { release: () => void } | { holder: NamedProcess } {
  const own = join(folder, processName());
  for (let tries = 1; ; tries++) {
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      writeFileSync(own, "", { flag: "wx" });
      break;
    } catch (error) {
      if (codeOf(error) === "EEXIST" && existsSync(own)) return { holder: { pid: process.pid } };
      // The last holder removes the folder, and may have done so just now.
      if (codeOf(error) !== "ENOENT" || tries === 100) throw error;
    }
  }
  const release = () => {
    rmSync(own, { force: true });
    try {
      rmdirSync(folder);
    } catch {
      // Another claim is in it.
    }
  };
  // A file manager may have added a file of its own.
  for (const name of readdirSync(folder).filter((other) => /^\d+@/.test(other) && other !== processName())) {
    const [claim, holder] = [join(folder, name), parseProcessName(name)];
    const stat = statSync(claim, { throwIfNoEntry: false });
    if (!stat) continue;
    if (Date.now() - stat.mtimeMs < staleAfterMs && !hasEnded(holder)) {
      release();
      return { holder };
    }
    rmSync(claim, { force: true });
  }
  return { release };
}

/** Takes the lock and returns its release, or fails at once with `session_locked` and the message of `explain`. */
export function takeLock(folder: string, explain: (holder: NamedProcess) => string): () => void {
  const attempt = tryLock(folder);
  if ("holder" in attempt) throw new StemError("session_locked", explain(attempt.holder));
  return attempt.release;
}

/** Waits for the lock `PATH.lock`, and holds it while `run` runs. */
export async function whileLocked<T>(
  path: string,
  run: () => Promise<T>,
  options: WaitOptions = {},
): Promise<T> {
  const { signal, staleAfterMs, explain } = options;
  const deadline = Date.now() + WAIT_MS;
  for (; ; await sleep(2 + Math.random() * 20, undefined, { signal })) {
    const attempt = tryLock(`${path}.lock`, staleAfterMs);
    if ("release" in attempt) {
      try {
        return await run();
      } finally {
        attempt.release();
      }
    }
    if (Date.now() < deadline) continue;
    const fallback = `${path} stays locked. If no StemCode is running, delete ${path}.lock.`;
    throw new StemError("storage", explain?.(attempt.holder) ?? fallback);
  }
}
