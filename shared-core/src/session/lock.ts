import { mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, StemError } from "../base/errors.ts";

/** Longer than the slowest holder, which waits 30 s for a sign-in service. */
const LOCK_WAIT_MS = 45_000;

/**
 * Tells a process from an earlier one with its id, as after a reboot or in a restarted container. Only Linux says,
 * and it may hide another user's.
 */
function birthOf(pid: number): string {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    const startTime = stat.slice(stat.lastIndexOf(")") + 2).split(" ")[19];
    return `${readFileSync("/proc/sys/kernel/random/boot_id", "latin1").slice(0, 8)}-${startTime}`;
  } catch {
    return "";
  }
}

function isAlive(claim: string): boolean {
  const [pid, host, birth] = claim.split("@");
  if (host !== encodeURIComponent(hostname())) return true;
  if (birth && birth !== (birthOf(Number(pid)) || birth)) return false;
  try {
    return process.kill(Number(pid), 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/**
 * Makes this process a session's only writer, and returns the release. Each contender writes its own claim
 * before it looks for others, so two can never both win, even when they clear a dead one's claim together.
 */
export function lockSession(folder: string, id: string): () => void {
  const mine = `${process.pid}@${encodeURIComponent(hostname())}@${birthOf(process.pid)}`;
  const refusal = (claim: string) => {
    const [pid, host] = claim.split("@");
    // Whether another machine's process still runs cannot be told from here.
    const [place, cure] =
      host === mine.split("@")[1] ? ["", ""] : [` on ${host}`, ` If it has ended, delete ${folder}.`];
    return new StemError(
      "session_locked",
      `Session ${id} is open in StemCode process ${pid}${place}. Close it there, or continue in a fork.${cure}`,
    );
  };
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  try {
    writeFileSync(join(folder, mine), "", { flag: "wx" });
  } catch (error) {
    throw codeOf(error) === "EEXIST" ? refusal(mine) : error;
  }
  const release = () => {
    rmSync(join(folder, mine), { force: true });
    try {
      rmdirSync(folder);
    } catch {
      // Another claim is in it.
    }
  };
  for (const claim of readdirSync(folder).filter((name) => name !== mine)) {
    if (isAlive(claim)) {
      release();
      throw refusal(claim);
    }
    rmSync(join(folder, claim), { force: true });
  }
  return release;
}

/** Runs `change` as the file's only writer among all processes, waiting for its turn. */
export async function whileLocked<T>(
  path: string,
  change: () => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const deadline = Date.now() + LOCK_WAIT_MS;
  for (; ; await sleep(2 + Math.random() * 20, undefined, { signal })) {
    let release: () => void;
    try {
      release = lockSession(`${path}.lock`, path);
    } catch (error) {
      // The folder goes when its last holder lets go.
      if (codeOf(error) !== "session_locked" && codeOf(error) !== "ENOENT") throw error;
      if (Date.now() < deadline) continue;
      throw new StemError("storage", `${path} stays locked. If no StemCode is running, delete ${path}.lock.`);
    }
    try {
      return await change();
    } finally {
      release();
    }
  }
}
