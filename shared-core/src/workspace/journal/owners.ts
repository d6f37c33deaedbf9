// Several StemCode processes share one workspace's journal. What one of them holds is named after it.
import { randomBytes } from "node:crypto";
import { rmSync, statSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, StemError } from "../../base/errors.ts";
import { childrenOf, digest, makePrivateFolder } from "./storage.ts";

const HOUR_MS = 3_600_000;
const LOCK_WAIT_MS = 60_000;

const machine = () => digest(hostname()).slice(0, 8);
/** In a container or a cloud sandbox, every start gets the same process id. */
const birth = () => Math.round(performance.timeOrigin).toString(36);

export function createOwnerName(): string {
  return `${process.pid}-${machine()}-${birth()}-${randomBytes(4).toString("hex")}`;
}

/**
 * Whether the process that this file or folder is named after has ended. Age decides for a process on another
 * machine, and for an id that was given out again.
 */
export function isAbandoned(path: string, maxAgeMs: number): boolean {
  const stat = statSync(path, { throwIfNoEntry: false });
  if (stat && Date.now() - stat.mtimeMs > maxAgeMs) return true;
  const [pid, host, born] = basename(path).split("-");
  if (host !== machine()) return false;
  if (Number(pid) === process.pid) return born !== birth();
  try {
    process.kill(Number(pid), 0);
    return false;
  } catch (error) {
    return codeOf(error) !== "EPERM";
  }
}

/**
 * Runs while no other process reverts in this workspace. Each contender adds a file of its own and goes ahead only
 * if it is alone, so a dead holder's lock is never broken by two at once.
 */
export async function withLock<T>(
  workspace: string,
  run: () => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const folder = join(workspace, "locks");
  const own = join(folder, createOwnerName());
  const deadline = Date.now() + LOCK_WAIT_MS;
  for (;;) {
    makePrivateFolder(folder);
    writeFileSync(own, "");
    let holder: string | undefined;
    try {
      for (const other of childrenOf(folder).filter((path) => path !== own)) {
        if (isAbandoned(other, HOUR_MS)) rmSync(other, { force: true });
        else holder = other;
      }
      if (!holder) return await run();
    } finally {
      rmSync(own, { force: true });
    }
    if (Date.now() > deadline) {
      const cure = `Try again when it has finished, or delete ${holder} if none is running.`;
      throw new StemError(
        "storage",
        `Another StemCode process is undoing changes in this workspace. ${cure}`,
      );
    }
    await sleep(10 + Math.random() * 40, undefined, { signal });
  }
}
