// On Windows a rename fails while a virus scanner or an indexer has the file open, as they do with every new one.
import { promises, renameSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../base/errors.ts";

const WAITS_MS = process.platform === "win32" ? [10, 20, 50, 100, 200, 400, 800] : [];

function waitAfter(error: unknown, attempt: number): number {
  const wait = WAITS_MS[attempt];
  if (wait === undefined || !/^(EPERM|EACCES|EBUSY)$/.test(codeOf(error) ?? "")) throw error;
  return wait;
}

export async function renamePatiently(from: string, to: string): Promise<void> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await promises.rename(from, to);
    } catch (error) {
      await sleep(waitAfter(error, attempt));
    }
  }
}

export function renamePatientlySync(from: string, to: string): void {
  for (let attempt = 0; ; attempt++) {
    try {
      return renameSync(from, to);
    } catch (error) {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, waitAfter(error, attempt));
    }
  }
}
