// Names that stand for a process, so that what it left behind can be told from what it still uses.
import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { codeOf } from "../base/errors.ts";

export interface NamedProcess {
  pid: number;
  /** Set only for a process on another machine, or in a container with a host name of its own. */
  otherHost?: string;
  started?: string;
}

/**
 * Tells a process from an earlier one with the same id, as after a reboot or in a restarted container. It is empty
 * outside Linux, and may be for another user's process.
 */
function readStart(pid: number): string {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    const startTime = stat.slice(stat.lastIndexOf(")") + 2).split(" ")[19];
    return `${readFileSync("/proc/sys/kernel/random/boot_id", "latin1").slice(0, 8)}-${startTime}`;
  } catch {
    return "";
  }
}

let ownName: string | undefined;

/** `PID@HOST@START` of this process. It is a valid file name, and more parts may be added after another `@`. */
export function processName(): string {
  return (ownName ??= `${process.pid}@${encodeURIComponent(hostname())}@${readStart(process.pid)}`);
}

export function parseProcessName(name: string): NamedProcess {
  const [pid, host, started] = name.split("@");
  return { pid: Number(pid), otherHost: host === processName().split("@")[1] ? undefined : host, started };
}

/** False for a process on another machine, since that cannot be told from here. */
export function hasEnded({ pid, otherHost, started }: NamedProcess): boolean {
  if (otherHost !== undefined) return false;
  if (started && started !== (readStart(pid) || started)) return true;
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== "EPERM";
  }
}
